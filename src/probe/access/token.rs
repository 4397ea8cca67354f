//! Where assertions come from. No message here quotes a key or a token.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::saml::Signer;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::real;
use crate::settings::probe::Access;
use crate::settings::{Settings, Spanned};
use crate::xml::Document;

const MAX_TOKEN_SIZE: u64 = 1 << 20;

pub(super) enum Tokens {
    Signed(Box<Signer>),
    Printed { program: String, arguments: Vec<String>, folder: PathBuf, timeout: Duration },
}

impl Tokens {
    pub fn load(settings: &Settings, table: &Spanned<Access>, timeout: Duration) -> Result<Self> {
        let (access, folder) = (table.get_ref(), real(settings.folder()));
        match (&access.key, access.token_command.split_first()) {
            (Some(key), None) => Signer::load(&folder, key.get_ref(), access)
                .map(|signer| Self::Signed(signer.into()))
                .map_err(|error| settings.blame(key, error)),
            (None, Some((program, arguments))) => Ok(Self::Printed {
                program: program.clone(),
                arguments: arguments.into(),
                folder,
                timeout,
            }),
            _ => Err(settings.error(table, "assertions need either a `key` or a `token-command`")),
        }
    }

    /// A fresh assertion of a role.
    pub fn of(&self, role: &str) -> Result<String> {
        match self {
            Self::Signed(signer) => signer.assertion(role),
            Self::Printed { program, arguments, folder, timeout } => {
                let mut command = Command::new(program);
                command
                    .args(arguments.iter().map(|it| it.replace("{role}", role)))
                    .current_dir(folder);
                printed(command, *timeout)
                    .map_err(|it| it.context(format!("the token command `{program}`")))
            }
        }
    }
}

/// The assertion that a command prints, byte for byte.
fn printed(mut command: Command, timeout: Duration) -> Result<String> {
    let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.map_err(Diagnostic::new)?;
    let mut pipe = child.stdout.take().expect("it is piped").take(MAX_TOKEN_SIZE);
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes)).is_ok()
    });
    let output = receiver.recv_timeout(timeout);
    child.kill().and_then(|()| child.wait()).map_err(Diagnostic::new)?;
    let failure =
        |what| Diagnostic::new(what).help("run it yourself to see its messages").external();
    let bytes = output.map_err(|_| failure("it did not end in time"))?.map_err(Diagnostic::new)?;
    let document = Document::decode(Path::new("the token"), &bytes).ok();
    let document =
        document.filter(|it| matches!(it.root().local(), "Assertion" | "EncryptedAssertion"));
    let document = document.ok_or_else(|| failure("it printed no SAML assertion"))?;
    Ok(document.file().text[document.root().span()].into())
}
