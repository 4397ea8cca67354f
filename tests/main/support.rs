//! Running the binary on projects in temporary folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_bpelmorph");

/// A path within the project's checkout.
pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path within the outside test files, which lie beside the checkout.
pub fn shared(path: &str) -> PathBuf {
    checkout("../shared").join(path)
}

/// The processes of real projects.
pub fn wild_processes() -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(shared("wild")).sort_by_file_name().into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "bpel")).collect()
}

/// A folder to run commands in, removed at the end of the test.
pub struct Project(TempDir);

impl Project {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn copy_of(folder: &Path) -> Self {
        let project = Self::empty();
        for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                project.write(
                    entry.path().strip_prefix(folder).unwrap(),
                    fs::read(entry.path()).unwrap(),
                );
            }
        }
        project
    }

    pub fn corpus(name: &str) -> Self {
        Self::copy_of(&checkout("corpora").join(name))
    }

    /// A subject of the outside generator.
    pub fn generated(activities: usize, rows: usize, seed: u64) -> Self {
        let project = Self::empty();
        let options = [
            format!("--activities={activities}"),
            format!("--rows={rows}"),
            format!("--seed={seed}"),
        ];
        let mut command = Command::new("python3");
        assert!(
            command
                .arg(shared("bench/make-subject"))
                .arg(project.path(""))
                .args(options)
                .status()
                .unwrap()
                .success()
        );
        project
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Replaces the first occurrence of a text, which must be there.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "{name} has no {old}");
        self.write(name, text.replacen(old, new, 1))
    }

    /// Runs the binary here, with arguments separated by spaces.
    pub fn run(&self, arguments: &str) -> Outcome {
        let output = Command::new(BINARY)
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --format json")).exits(0).json()
    }
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error holds each text.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        for text in texts {
            assert!(all.contains(text), "no `{text}` in:\n{all}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
