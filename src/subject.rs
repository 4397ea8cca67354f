//! A subject: a process with its suite and relations, as `bpelmorph.toml` names them.

use std::path::Path;

use clap::ValueEnum;
use sha2::{Digest, Sha256};

use crate::bpel::{Dialect, Process, rules};
use crate::diagnostic::{Diagnostic, Result, SourceFile, read_bytes};
use crate::engine::Program;
use crate::relation::Relations;
use crate::settings::{FILE_NAME, Settings, Spanned};
use crate::suite::Suite;

pub struct Subject {
    pub settings: Settings,
    pub process: Process,
    pub suite: Suite,
    pub relations: Relations,
}

/// What a command line's target names, before it is known whether all of it is there.
pub struct Target {
    pub settings: Settings,
    pub process: Option<Process>,
    pub suite: Option<Suite>,
}

impl Target {
    /// Opens a folder that holds `bpelmorph.toml`, such a file, a `.bpel` file or a `.bpts` file.
    /// `suite` and `dialect` replace those of the settings.
    pub fn open(target: &Path, suite: Option<&Path>, dialect: Option<Dialect>) -> Result<Self> {
        let mut settings = settings_for(target)?;
        if let Some(suite) = suite {
            settings.suite = Some(Spanned::new(0..0, suite.into()));
        }
        let dialect = dialect.map_or_else(|| dialect_in(&settings), |dialect| Ok(Some(dialect)))?;
        let load_process = |path: &Spanned<std::path::PathBuf>| {
            Process::load(path.get_ref(), dialect).map_err(|error| settings.blame(path, error))
        };
        let process = settings.process.as_ref().map(load_process).transpose()?;
        let load_suite = |path: &Spanned<std::path::PathBuf>| {
            Suite::load(path.get_ref()).map_err(|error| settings.blame(path, error))
        };
        let mut suite = settings.suite.as_ref().map(load_suite).transpose()?;
        if let (Some(suite), Some(timeout)) = (&mut suite, settings.timeout) {
            suite.set_timeout(timeout);
        }
        let process = process
            .map(|process| process.deployed_to(suite.as_ref().map_or("", |suite| &suite.put_type)));
        Ok(Self { settings, process, suite })
    }

    pub fn process(&self) -> Result<&Process> {
        self.process.as_ref().ok_or_else(|| {
            Diagnostic::new("this command needs a process")
                .help(format!("name a .bpel file, or set `process` in {FILE_NAME}"))
        })
    }

    /// What is wrong in the process and the suite. Unusable relations are an error, and so is a
    /// process that keeps the rules and yet cannot be run.
    pub fn check(&self) -> Result<Vec<Diagnostic>> {
        let mut problems = match &self.suite {
            Some(_) if self.process.is_none() => Vec::new(),
            _ => rules::check(self.process()?),
        };
        if let Some(process) = self.process.as_ref().filter(|_| problems.is_empty()) {
            Program::compile(process)?;
        }
        if let Some(suite) = &self.suite {
            let mistakes = suite.check();
            if mistakes.is_empty() {
                Relations::load(&self.settings, suite)?;
            }
            problems.extend(mistakes);
        }
        Ok(problems)
    }

    pub fn into_subject(self) -> Result<Subject> {
        let process = self.process()?.clone();
        let suite = self.suite.ok_or_else(|| {
            let path = process.document.file().path.display();
            Diagnostic::new("this command needs a test suite").help(format!(
                "name one with --suite, or have one written by `bpelmorph init {path}`"
            ))
        })?;
        Ok(Subject {
            relations: Relations::load(&self.settings, &suite)?,
            settings: self.settings,
            process,
            suite,
        })
    }
}

fn settings_for(target: &Path) -> Result<Settings> {
    let extension = target.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        _ if target.is_dir() && target.join(FILE_NAME).exists() => {
            Settings::read(&target.join(FILE_NAME))
        }
        _ if target.is_dir() => Err(Diagnostic::new(format!(
            "{} has no {FILE_NAME}",
            target.display()
        ))
        .help(
            "name the .bpel file, or have the settings written by `bpelmorph init PROCESS.bpel`",
        )),
        Some("toml") => Settings::read(target),
        Some("bpts") => {
            let mut settings = Settings::default();
            settings.suite = Some(Spanned::new(0..0, target.into()));
            Ok(settings)
        }
        _ => Ok(settings_beside(target)?.unwrap_or_else(|| Settings::for_process(target))),
    }
}

/// The settings in a process's folder, if they are about that process.
fn settings_beside(process: &Path) -> Result<Option<Settings>> {
    let path = process.with_file_name(FILE_NAME);
    let settings = path.exists().then(|| Settings::read(&path)).transpose()?;
    let is_this = |named: &Spanned<std::path::PathBuf>| {
        crate::files::real(named.get_ref()) == crate::files::real(process)
    };
    Ok(settings.filter(|settings| settings.process.as_ref().is_some_and(is_this)))
}

fn dialect_in(settings: &Settings) -> Result<Option<Dialect>> {
    let parse = |name: &Spanned<String>| {
        let known = Dialect::value_variants()
            .iter()
            .filter_map(|dialect| Some(dialect.to_possible_value()?.get_name().to_owned()));
        Dialect::from_str(name.get_ref(), true).map_err(|_| {
            settings
                .error(name, format!("there is no dialect `{name}`"))
                .suggest(name.get_ref(), known)
        })
    };
    settings.dialect.as_ref().map(parse).transpose()
}

impl Subject {
    pub fn open(target: &Path) -> Result<Self> {
        Target::open(target, None, None)?.into_subject()
    }

    /// The same process and settings, with another suite.
    pub fn with_suite(&self, mut suite: Suite) -> Result<Self> {
        suite.set_timeout(self.suite.timeout());
        let (settings, process) = (self.settings.clone(), Some(self.process.clone()));
        Target { settings, process, suite: Some(suite) }.into_subject()
    }

    /// The dialect, and why it was taken.
    pub fn dialect(&self) -> String {
        self.process.dialect_and_evidence()
    }

    /// A hash of the files' contents, and of whatever else the caller's results depend on.
    pub fn fingerprint(&self, more: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut hash = Sha256::new();
        let mut add =
            |text: &str| hash.update([&text.len().to_le_bytes()[..], text.as_bytes()].concat());
        let documents =
            std::iter::once(&self.process.document).chain(&self.process.contracts.documents);
        documents.for_each(|document| add(&document.file().text));
        let SourceFile { path, text, .. } = &**self.process.document.file();
        for extension in ["xsl", "xslt"].into_iter().filter(|_| text.contains(".xsl")) {
            for stylesheet in self.process.files.with_extension(extension, path) {
                add(&String::from_utf8_lossy(&read_bytes(&stylesheet).unwrap_or_default()));
            }
        }
        add(&self.settings.file.text);
        add(&self.settings.generated.unwrap_or(0).to_string());
        add(&self.process.dialect.to_string());
        more.into_iter().for_each(|text| add(text.as_ref()));
        format!("{:x}", hash.finalize())
    }
}
