//! What every command runs with, and the settings that can fail to be read.

use std::path::Path;

use loopx_installer::{Engine, Notice, Observer, Root, ego};
use loopx_lifecycle::facade::ROOT_PLACEHOLDER;
use loopx_lifecycle::{Lifecycle, Location};
use loopx_platform::{Interrupt, RealDisk};

use crate::settings::{Process, StateFlags, Variable};
use crate::ui::{Code, Console, Failure, Hints};

pub(crate) struct Context<'a> {
    pub(crate) process: &'a Process,
    pub(crate) console: &'a Console,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) state: &'a StateFlags,
}

impl Context<'_> {
    pub(crate) fn engine(&self, dry_run: bool) -> Engine<'_> {
        let data_dir = self.process.dirs.data.as_deref();
        Engine { data_dir, dry_run, ..Engine::new(&RealDisk, self.console, self.interrupt) }
    }

    pub(crate) fn hints(&self) -> Hints<'_> {
        Hints::new(self.process)
    }

    pub(crate) fn warn(&self, message: String) {
        self.console.notice(Notice::Warning { message });
    }

    pub(crate) fn note(&self, message: String) {
        self.console.notice(Notice::Note { message });
    }

    /// Tells of the goals that commands in `folder`, by default this one, pass over.
    pub(crate) fn note_other_goals(&self, folder: Option<&Path>) {
        for note in self.lifecycle().map(|it| it.other_goals(folder)).unwrap_or_default() {
            self.note(note);
        }
    }

    /// Reads an on/off variable. `None` means that it is unset or `auto`.
    pub(crate) fn switch(&self, variable: Variable) -> Result<Option<bool>, Failure> {
        let Some(value) = self.process.text(variable) else { return Ok(None) };
        match value.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" => Ok(Some(true)),
            "0" | "false" | "no" => Ok(Some(false)),
            "auto" => Ok(None),
            other => {
                Err(Failure::new(Code::Usage, format_args!("`{}` is `{other}`", variable.name()))
                    .advise("set it to `1` or `0`, or unset it"))
            }
        }
    }

    /// Opens a skills root. `path` is `None` if the root belongs in a home and there is none.
    pub(crate) fn open_root(&self, path: Option<&Path>) -> Result<Root, Failure> {
        let path = path.ok_or_else(|| {
            Failure::new(Code::SkillsDirNotConfigured, "there is no home folder to hold the skills")
                .advise("name a folder with `--skills-dir`")
        })?;
        let path = self.process.absolute(path).map_err(|error| {
            Failure::new(Code::InvalidSkillsDir, error)
                .advise("give `--skills-dir` an absolute path")
        })?;
        let root = Root::new(&path).map_err(|error| self.hints().at(&path).explain(&error))?;
        if self.process.dirs.home.as_ref().is_some_and(|home| ego::is_in_bundle(home, &root)) {
            let cause = format_args!("`{}` lies in the Ego browser's own files", path.display());
            return Err(Failure::new(Code::InvalidSkillsDir, cause)
                .advise("name the folder that holds the skills, not one skill"));
        }
        Ok(root)
    }

    /// The lifecycle, on the database that the flags choose. No file is opened yet.
    pub(crate) fn lifecycle(&self) -> Result<Lifecycle, Failure> {
        let (process, flags) = (self.process, self.state);
        let absolute =
            |path: &Path| process.absolute(path).map_err(|error| self.hints().explain(&error));
        let registry =
            flags.registry.as_deref().or(process.variable(Variable::Registry).map(Path::new));
        let folder = match (&flags.runtime_root, registry) {
            (Some(root), _) if root == Path::new(ROOT_PLACEHOLDER) => {
                let cause = format_args!(
                    "`{ROOT_PLACEHOLDER}` is a placeholder, since a server does not reveal its folder"
                );
                return Err(Failure::new(Code::Usage, cause)
                    .advise("replace it with the state folder that the server was started with"));
            }
            (Some(root), _) => Some(absolute(root)?),
            (None, Some(file)) => absolute(file)?.parent().map(Path::to_owned),
            (None, None) => None,
        };
        let location = Location::choose(&process.dirs, folder.as_deref())?;
        let mut lifecycle = Lifecycle::new(location, process.here().ok());
        // A result holds no path but the caller's own, so the program goes by its name.
        lifecycle.invocation = vec![process.program_name().unwrap_or("loopx").to_owned()];
        if let Some(folder) = folder.filter(|_| !lifecycle.location.is_default) {
            let folder = folder.to_string_lossy().into_owned();
            lifecycle.invocation.extend(["--runtime-root".to_owned(), folder]);
        }
        Ok(lifecycle)
    }
}
