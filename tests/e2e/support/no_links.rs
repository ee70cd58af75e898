//! Running the binary as on a system that refuses links.

use serde_json::Value;

use crate::support::home::Home;

#[track_caller]
pub(crate) fn without_links_in(home: &Home, folder: &str, line: &str, code: i32) -> Value {
    let mut command = home.command("strace");
    command.current_dir(home.path(folder));
    command.args(["-f", "--seccomp-bpf", "-o", "/dev/null", "-e", "trace=?symlink,symlinkat"]);
    command.args(["-e", "inject=?symlink,symlinkat:error=EPERM", "loopx", "--json"]);
    home.run(command.args(line.split(' '))).json(code)
}
