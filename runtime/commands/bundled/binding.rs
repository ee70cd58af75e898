//! The host that the entry skill is bound to, as a flag or the environment names it.

use loopx_manifests::{HostSurface, InvalidName};

use crate::settings::{Process, Variable};
use crate::ui::{Code, Failure};

/// A value of `--host-surface`. `none` takes the entry skill back to its general form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding(pub(crate) Option<HostSurface>);

impl std::str::FromStr for Binding {
    type Err = InvalidName;

    fn from_str(name: &str) -> Result<Self, InvalidName> {
        (name != "none").then(|| name.parse()).transpose().map(Self)
    }
}

pub(crate) fn binding_from_variable(process: &Process) -> Result<Option<Binding>, Failure> {
    let variable = Variable::EntryHostSurface;
    let parsed = process.text(variable).map(|value| value.trim().parse());
    parsed.transpose().map_err(|error| {
        Failure::new(Code::Usage, format_args!("in `{}`: {error}", variable.name()))
            .advise("correct or unset that variable")
    })
}
