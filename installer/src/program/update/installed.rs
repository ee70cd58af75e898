//! Who put the running binary where it is, and so who may replace it.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use loopx_manifests::Stored;
use loopx_manifests::receipt::{FILE_NAME, Receipt};

use super::package::{cargo_record, homebrew_keg};
use super::{Result, UpdateError};

/// A launcher that `loopx self install` made.
#[derive(Clone, Debug)]
pub struct Installed {
    pub launcher: PathBuf,
    pub receipt: Receipt,
}

impl Installed {
    /// The install of `program`. Fails with [`UpdateError::Managed`] if it is not our launcher.
    pub fn find(program: &Path) -> Result<Self> {
        let launcher = loopx_platform::resolve(program)?;
        let path = launcher.with_file_name(FILE_NAME);
        let receipt = match crate::tree::read_stored(&path) {
            Ok(bytes) => {
                Some(Receipt::parse(&bytes).map_err(|cause| UpdateError::Receipt { path, cause })?)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let name = launcher.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let manager = match (name.trim_end_matches(".exe"), receipt) {
            ("loopx", Some(receipt)) if !receipt.releases.is_empty() => {
                return Ok(Self { launcher, receipt });
            }
            ("loopx-canary", Some(_)) => Manager::Canary,
            _ => Manager::of(&launcher),
        };
        Err(UpdateError::Managed { path: launcher, manager })
    }

    pub fn bin_dir(&self) -> &Path {
        self.launcher.parent().unwrap_or(&self.launcher)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Canary,
    Cargo,
    Homebrew,
    Nix,
    Scoop,
    System,
    Unknown,
}

impl Manager {
    fn of(program: &Path) -> Self {
        let text = program.to_string_lossy().replace('\\', "/").to_lowercase();
        let prefix = program.ancestors().nth(2).unwrap_or(program);
        if homebrew_keg(program).is_some() {
            Self::Homebrew
        } else if text.contains("/apps/loopx/") && program.with_file_name("install.json").exists()
            || text.contains("/scoop/apps/")
        {
            Self::Scoop
        } else if text.starts_with("/nix/store/") {
            Self::Nix
        } else if cargo_record(prefix).is_some() {
            Self::Cargo
        } else if ["/usr/bin/", "/usr/lib/", "/bin/"].iter().any(|top| text.starts_with(top)) {
            Self::System
        } else {
            Self::Unknown
        }
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Canary => "is a canary, built from a checkout",
            Self::Cargo => "belongs to Cargo",
            Self::Homebrew => "belongs to Homebrew",
            Self::Nix => "belongs to Nix",
            Self::Scoop => "belongs to Scoop",
            Self::System => "belongs to a system package",
            Self::Unknown => "was not put there by the loopx installer",
        })
    }
}

#[test]
fn system_folders_have_their_managers() {
    for (path, manager) in [
        ("/nix/store/abc-loopx-1/bin/loopx", Manager::Nix),
        ("/usr/bin/loopx", Manager::System),
        ("/usr/local/no-such-prefix/bin/loopx", Manager::Unknown),
        (r"C:\Users\me\scoop\apps\loopx\1.0.0\loopx.exe", Manager::Scoop),
    ] {
        assert_eq!(Manager::of(Path::new(path)), manager, "{path}");
    }
}
