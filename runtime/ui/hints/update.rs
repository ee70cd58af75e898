//! The code and the next step for each way in which an update fails.

use std::path::Path;

use loopx_installer::update::{Manager, Package, UpdateError};
use loopx_manifests::FormatError;

use super::Explain;
use crate::ui::{Code, Failure, Hints, ticked};

const UNCHANGED: &str = "nothing was changed; pick another release with `--ref`";

impl Explain for UpdateError {
    fn explain(&self, hints: Hints<'_>) -> Failure {
        let fail = |code| Failure::new(code, self);
        match self {
            UpdateError::Engine(cause) => cause.explain(hints),
            UpdateError::Fetch(cause) => cause.explain(hints),
            UpdateError::NoSource => fail(Code::NoUpdateSource).advise(
                "set `LOOPX_REPO` to a GitHub `OWNER/NAME`, or `LOOPX_RELEASE_URL` to a release's \
                 folder",
            ),
            UpdateError::Setting(_) => {
                fail(Code::Usage).advise("check `--ref`, `LOOPX_REF` and `LOOPX_REPO`")
            }
            UpdateError::NoDigest(_) => fail(Code::DigestMissing).advise(
                "its 64 hex digits belong in `releases.json`, or with `LOOPX_ARCHIVE_URL` in \
             `LOOPX_ARCHIVE_SHA256`",
            ),
            UpdateError::NoRelease { .. } => fail(Code::ReleaseNotFound).advise(UNCHANGED),
            UpdateError::Index { .. } => fail(Code::ReleaseUnusable)
                .advise("check the address; if it is right, run that release's install script"),
            UpdateError::Archive(_)
            | UpdateError::DoesNotRun(_)
            | UpdateError::Mislabelled { .. } => fail(Code::ReleaseUnusable).advise(UNCHANGED),
            UpdateError::Formats { .. } => {
                fail(Code::NewerFormat).advise("nothing was changed; pick a later release")
            }
            UpdateError::NotKept { .. } => fail(Code::NothingToRollBack)
                .advise("to download an earlier release, give its tag to `update apply --ref`"),
            UpdateError::KeptDamaged { version, .. } => fail(Code::BackupUnusable).try_running(
                "to download it again",
                hints.command(&["update", "apply", "--ref", &format!("v{version}")]),
            ),
            UpdateError::Receipt { cause: FormatError::Newer(_), .. } => {
                fail(Code::NewerFormat).advise("run the latest release's install script")
            }
            UpdateError::Receipt { .. } => fail(Code::ReceiptUnreadable)
                .advise("fix it, or move it away and run the install script with `LOOPX_ADOPT=1`"),
            UpdateError::Managed { path, manager } => {
                match Package::of(path).filter(|_| *manager == Manager::Unknown) {
                    Some(package) => {
                        let failure = fail(Code::ManagedElsewhere).saying(format_args!(
                            "{} belongs to {}",
                            ticked(path),
                            package.manager
                        ));
                        match package.upgrade {
                            Ok(_) => failure.try_running(
                                format_args!("other versions come through {}; to upgrade, and refresh the skills", package.manager),
                                hints.command(&["update", "apply", "--with-manager"]),
                            ),
                            Err(advice) => failure.advise(advice),
                        }
                    }
                    None => managed(hints, fail(Code::ManagedElsewhere), *manager),
                }
            }
            UpdateError::Died(_) => fail(Code::Interrupted)
                .try_running("to finish or undo what it began, and try again", hints.again(&[])),
        }
    }
}

fn managed(hints: Hints<'_>, failure: Failure, manager: Manager) -> Failure {
    let (advice, command) = match manager {
        Manager::Canary => ("to build it again, run in its checkout", "scripts/install-local.sh"),
        Manager::Cargo => (
            "pass `--with-manager`, which also refreshes the skills; or pull its checkout and run",
            "cargo install --locked --path .",
        ),
        Manager::Homebrew => {
            ("pass `--with-manager`, which also refreshes the skills; or run", "brew upgrade loopx")
        }
        Manager::Nix => {
            ("update your Nix configuration, or for a profile", "nix profile upgrade loopx")
        }
        Manager::Scoop => ("to update it", "scoop update loopx"),
        Manager::System if Path::new("/var/lib/dpkg/info/loopx-rs.list").exists() => {
            return failure.advise(
                "install the newer `loopx-rs` with dpkg or apt, and run `loopx hook post-upgrade`",
            );
        }
        Manager::System => {
            return failure.advise(
                "upgrade it with the system's package manager, and run `loopx hook post-upgrade`",
            );
        }
        Manager::Unknown => {
            let advice = "replace it the way it came, or install a copy that updates itself";
            return failure.try_running(advice, hints.command(&["self", "install"]));
        }
    };
    failure.try_running(advice, command.into())
}
