//! What an install of the bundled skills does and says besides, so that the first goal can start.

use loopx_installer::bundled::python_commands;

use crate::context::Context;
use crate::settings::roots;
use crate::ui::ticked;

pub(crate) fn after_install(context: &Context<'_>, has_adopted: bool) {
    // An agent's sandbox can be allowed only a folder that exists. Skills do not need it, so a
    // failure is left for `doctor` to report.
    let _ = context.lifecycle().map(|it| it.location.make_folder());
    if !has_adopted {
        return;
    }
    context.note_other_goals(None);
    for commands in roots::with_surroundings(context.process, python_commands) {
        let [first, others @ ..] = &commands[..] else { continue };
        let more = if others.is_empty() {
            String::new()
        } else {
            format!(" and {} more beside it", others.len())
        };
        let way_out = match first.parent().filter(|_| first.is_dir()) {
            Some(root) => {
                let words = [
                    "workflow-skills",
                    "--install",
                    "--adopt",
                    "--skills-dir",
                    &root.to_string_lossy(),
                ];
                format!("to put ours there: `{}`", context.hints().in_script().command(&words))
            }
            None => "delete those files, unless you keep that package".into(),
        };
        context.warn(format!(
            "the `loopx` Python package left {}{more}, and this program lacks commands that those call; {way_out}",
            ticked(first)
        ));
    }
}
