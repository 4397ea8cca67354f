//! The output folder. It keeps a ledger of what we wrote there, so that nothing else is replaced.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::diagnostic::{Diagnostic, Result};

/// A line for each file: its SHA-256 and its name.
const LEDGER: &str = ".bpelmorph-files";

pub struct Folder(PathBuf);

impl Folder {
    /// Checks, before the work starts, that files of these names can be written in the folder.
    pub fn claim(path: &Path, names: &[&str]) -> Result<Self> {
        let folder = Self(path.into());
        let existing = path.ancestors().find(|outer| outer.exists()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(existing).map_err(|cause| unwritable(path, cause))?;
        names.iter().try_for_each(|name| folder.check(name))?;
        Ok(folder)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_with(name, |file| file.write_all(content.as_ref()))
    }

    /// Writes a file so that a reader sees either the old one or the whole new one.
    pub fn write_with(
        &self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        self.check(name)?;
        let path = self.0.join(name);
        let replace = || {
            let draft = draft(&path, fill)?;
            let (mut ledger, entry) = (self.ledger(), entry(draft.path(), name)?);
            // Both versions are listed for a moment, so an interruption leaves no file unowned.
            self.record(&[&ledger[..], std::slice::from_ref(&entry)].concat())?;
            draft.persist(&path)?;
            ledger.retain(|line| line.split_once("  ").is_none_or(|(_, listed)| listed != name));
            ledger.push(entry);
            ledger.sort();
            self.record(&ledger)
        };
        replace().map_err(|cause| unwritable(&path, cause))
    }

    fn check(&self, name: &str) -> Result<()> {
        let path = self.0.join(name);
        let is_ours = || entry(&path, name).is_ok_and(|entry| self.ledger().contains(&entry));
        match path.symlink_metadata() {
            Ok(found) if !found.is_file() || !is_ours() => {
                let cause =
                    "a file is there that bpelmorph did not write, or that was changed since";
                Err(Diagnostic::io("write", &path, cause)
                    .help("move it away, or choose another folder with --out"))
            }
            _ => Ok(()),
        }
    }

    fn ledger(&self) -> Vec<String> {
        let text = fs::read_to_string(self.0.join(LEDGER)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    fn record(&self, ledger: &[String]) -> io::Result<()> {
        let path = self.0.join(LEDGER);
        draft(&path, |file| writeln!(file, "{}", ledger.join("\n")))?.persist(&path)?;
        Ok(())
    }
}

fn unwritable(path: &Path, cause: io::Error) -> Diagnostic {
    Diagnostic::io("write", path, cause).help("choose another folder with --out")
}

fn entry(path: &Path, name: &str) -> io::Result<String> {
    Ok(format!("{:x}  {name}", Sha256::digest(fs::read(path)?)))
}

/// A filled temporary file beside the path, with the permissions of an ordinary new file.
fn draft(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    let mut writer = BufWriter::with_capacity(1 << 16, draft);
    fill(&mut writer)?;
    Ok(writer.into_inner()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_unchanged_files_are_replaced() {
        let out = tempfile::tempdir().unwrap();
        let (ours, theirs) = (out.path().join("ours"), out.path().join("theirs"));
        fs::write(&theirs, "notes").unwrap();
        assert!(Folder::claim(out.path(), &["ours", "theirs"]).is_err());
        for content in ["first", "second"] {
            Folder::claim(out.path(), &["ours"]).unwrap().write("ours", content).unwrap();
            assert_eq!(fs::read_to_string(&ours).unwrap(), content);
        }
        fs::write(&ours, "edited").unwrap();
        assert!(Folder::claim(out.path(), &["ours"]).is_err());
        assert!(Folder::claim(&theirs, &[]).is_err());
        assert_eq!(fs::read_to_string(&theirs).unwrap(), "notes");
    }

    #[test]
    fn a_failed_write_leaves_the_old_file() {
        let out = tempfile::tempdir().unwrap();
        let folder = Folder::claim(out.path(), &["a"]).unwrap();
        folder.write("a", "old").unwrap();
        assert!(folder.write_with("a", |_| Err(io::Error::other("full"))).is_err());
        assert_eq!(fs::read_to_string(out.path().join("a")).unwrap(), "old");
        assert_eq!(fs::read_dir(out.path()).unwrap().count(), 2);
    }
}
