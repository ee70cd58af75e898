//! The arguments and environment, read once.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};

use loopx_installer::hosts::{HOSTS, Host};
use loopx_platform::UserDirs;
use percent_encoding::percent_decode_str;

#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub(crate) arguments: Vec<OsString>,
    pub(crate) dirs: UserDirs,
    variables: HashMap<&'static str, OsString>,
}

macro_rules! variables {
    ($($variant:ident = $name:literal,)*) => {
        /// Every variable that changes what loopx does, apart from those that name the user's
        /// folders or a host's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Variable {
            $($variant,)*
        }

        impl Variable {
            const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

variables! {
    Adopt = "LOOPX_ADOPT",
    AgentId = "LOOPX_AGENT_ID",
    AllProxy = "ALL_PROXY",
    AllProxyLower = "all_proxy",
    ArchiveSha256 = "LOOPX_ARCHIVE_SHA256",
    ArchiveUrl = "LOOPX_ARCHIVE_URL",
    BinDir = "LOOPX_BIN_DIR",
    CurlCaBundle = "CURL_CA_BUNDLE",
    EntryHostSurface = "LOOPX_ENTRY_HOST_SURFACE",
    GitHubHost = "GH_HOST",
    HttpsProxy = "HTTPS_PROXY",
    HttpsProxyLower = "https_proxy",
    InstallCanary = "LOOPX_INSTALL_CANARY",
    InstallInternalSkills = "INSTALL_INTERNAL_SKILLS",
    InstallSkill = "LOOPX_INSTALL_SKILL",
    InstallSlashCommands = "LOOPX_INSTALL_SLASH_COMMANDS",
    NoModifyPath = "LOOPX_NO_MODIFY_PATH",
    NoProxy = "NO_PROXY",
    NoProxyLower = "no_proxy",
    Path = "PATH",
    PipFindLinks = "PIP_FIND_LINKS",
    PipIndexUrl = "PIP_INDEX_URL",
    PromoteDefault = "LOOPX_PROMOTE_DEFAULT",
    ReaderBin = "LOOPX_EGO_READ_BIN",
    ReaderOrigins = "LOOPX_EGO_READ_ORIGINS",
    ReaderPage = "LOOPX_EGO_READ_PAGE",
    ReaderTaskSpace = "LOOPX_EGO_READ_TASK_SPACE",
    Ref = "LOOPX_REF",
    ReleaseUrl = "LOOPX_RELEASE_URL",
    Registry = "LOOPX_REGISTRY",
    ReleasesDir = "LOOPX_RELEASES_DIR",
    Repo = "LOOPX_REPO",
    Shell = "SHELL",
    ShellProfile = "LOOPX_SHELL_PROFILE",
    SkillsApiUrl = "SKILLS_API_URL",
    SkillsDir = "LOOPX_SKILLS_DIR",
    SslCertDir = "SSL_CERT_DIR",
    SslCertFile = "SSL_CERT_FILE",
    UvDefaultIndex = "UV_DEFAULT_INDEX",
    UvFindLinks = "UV_FIND_LINKS",
    UvIndexUrl = "UV_INDEX_URL",
    XdgConfigHome = "XDG_CONFIG_HOME",
    XdgStateHome = "XDG_STATE_HOME",
    ZshHome = "ZDOTDIR",
}

impl Process {
    pub(crate) fn current() -> Self {
        let lookup = |name: &str| env::var_os(name).filter(|value| !is_blank(value));
        let ours = Variable::ALL.iter().map(|variable| variable.name());
        let names = ours.chain(HOSTS.iter().flat_map(Host::variables));
        Self {
            arguments: decoded(env::args_os()),
            dirs: UserDirs::locate(lookup),
            variables: names.filter_map(|name| Some((name, env::var_os(name)?))).collect(),
        }
    }

    /// A blank variable is unset.
    pub(crate) fn variable(&self, variable: Variable) -> Option<&OsStr> {
        self.named(variable.name())
    }

    /// A variable's value as text. A blank variable is unset.
    pub(crate) fn text(&self, variable: Variable) -> Option<String> {
        Some(self.variable(variable)?.to_string_lossy().into_owned())
    }

    /// A variable's value even if it is blank, for settings where a script's empty variable must
    /// not select the default.
    pub(crate) fn exact_text(&self, variable: Variable) -> Option<String> {
        Some(self.variables.get(variable.name())?.to_string_lossy().into_owned())
    }

    /// The folder that one of a host's variables names, such as `CODEX_HOME`.
    pub(crate) fn host_folder(&self, name: &str) -> Option<PathBuf> {
        self.absolute(Path::new(self.named(name)?)).ok()
    }

    fn named(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(name).map(OsString::as_os_str).filter(|value| !is_blank(value))
    }

    /// The name that this program was started by, such as `loopx-canary`.
    pub(crate) fn program_name(&self) -> Option<&str> {
        Path::new(self.arguments.first()?).file_stem()?.to_str()
    }

    /// The value of `PATH`.
    pub(crate) fn search_path(&self) -> &OsStr {
        self.variable(Variable::Path).unwrap_or_default()
    }

    /// Expands a leading `~`, which no shell does in a quoted word.
    pub(crate) fn expand(&self, path: &Path) -> io::Result<PathBuf> {
        let mut parts = path.components();
        match (parts.next() == Some(Component::Normal("~".as_ref())), &self.dirs.home) {
            (false, _) => Ok(path.to_owned()),
            (true, Some(home)) => Ok(home.join(parts.as_path())),
            (true, None) => Err(io::Error::other(format!(
                "cannot expand `{}`: there is no home folder",
                path.display()
            ))),
        }
    }

    pub(crate) fn absolute(&self, path: &Path) -> io::Result<PathBuf> {
        std::path::absolute(self.expand(path)?).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot find the current folder: {error}"))
        })
    }

    /// The current folder.
    pub(crate) fn here(&self) -> io::Result<PathBuf> {
        self.absolute(Path::new("."))
    }

    /// The top of the git checkout that holds the current folder, else that folder.
    pub(crate) fn checkout(&self) -> io::Result<PathBuf> {
        let here = self.here()?;
        Ok(here.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&here).to_owned())
    }
}

/// The file that is running, with links resolved.
pub(crate) fn running_binary() -> io::Result<PathBuf> {
    loopx_platform::resolve(&env::current_exe()?)
}

/// The commands that loopx prints on Windows spell the words after `--percent-encoded` as in a URL,
/// since no quoting is safe in all of its shells. `%00` is an empty word.
fn decoded(mut arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let is_plain = |word: &OsString| word != "--percent-encoded";
    let mut words: Vec<_> = arguments.by_ref().take_while(is_plain).collect();
    let decode = |word: OsString| {
        percent_decode_str(&word.to_string_lossy()).decode_utf8_lossy().replace('\0', "").into()
    };
    words.extend(arguments.filter(is_plain).map(decode));
    words
}

fn is_blank(value: &OsStr) -> bool {
    value.to_string_lossy().trim().is_empty()
}
