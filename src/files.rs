//! Finds the files that imports and stylesheet calls name. The network is never used.

use std::cmp::Reverse;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use crate::xml::Document;

/// How many entries of a folder, and how many levels of it, a search by name looks at.
pub const MAX_SEARCHED_FILES: usize = 20_000;
const MAX_SEARCHED_DEPTH: usize = 8;

/// Editors keep a process up to this many folders below the top of its project.
const MAX_NESTING: usize = 3;
/// How many catalogs one catalog may lead to.
const MAX_CHAINED_CATALOGS: usize = 100;
const CATALOGS: [&str; 5] = [
    "catalog.xml",
    "jax-ws-catalog.xml",
    "wsdlCatalog.xml",
    "META-INF/catalog.xml",
    "META-INF/wsdlCatalog.xml",
];
/// What editors and engines keep at the top of a project.
const TOP_MARKS: [&str; 4] = [".project", "nbproject", "composite.xml", "deploy.xml"];
const SKIPPED_FOLDERS: [&str; 3] = ["bpelmorph-out", "target", "node_modules"];

/// A project's files: those under its top folder, and in the folders that its imports lead to.
/// Clones are views of the same project.
#[derive(Clone, Debug)]
pub struct Files(Arc<Mutex<Vec<Folder>>>);

#[derive(Debug)]
struct Folder {
    path: PathBuf,
    real: PathBuf,
    listing: OnceLock<Vec<PathBuf>>,
}

impl Files {
    /// The project that a folder is, or lies in.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let files = Self(Arc::default());
        files.widen(folder.as_ref());
        if let Some(top) = project_top(folder.as_ref()) {
            files.widen(&top);
        }
        files
    }

    /// The file that `location` means in the file `from`. Its folder joins the project.
    pub fn find(&self, location: &str, from: &Path) -> Option<PathBuf> {
        let found = self.locate(location, from).or_else(|| in_web_folder(location, from))?;
        self.widen(folder_of(&found));
        Some(found)
    }

    /// Like [`find`](Self::find), for readers that must stay within the project.
    pub fn find_inside(&self, location: &str, from: &Path) -> Option<PathBuf> {
        self.locate(location, from).filter(|found| self.holds(found))
    }

    /// The project's files with this extension, those nearest to `from` first.
    pub fn with_extension(&self, extension: &str, from: &Path) -> Vec<PathBuf> {
        self.nearest(from, |path| {
            path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
        })
    }

    fn folders(&self) -> MutexGuard<'_, Vec<Folder>> {
        self.0.lock().expect("listing folders does not panic")
    }

    /// Whether a file or folder is within the project.
    pub fn holds(&self, path: &Path) -> bool {
        let real = real(path);
        self.folders().iter().any(|folder| real.starts_with(&folder.real))
    }

    fn widen(&self, folder: &Path) {
        if !self.holds(folder) {
            let (path, real) = (folder.to_owned(), real(folder));
            self.folders().push(Folder { path, real, listing: OnceLock::new() });
        }
    }

    fn locate(&self, location: &str, from: &Path) -> Option<PathBuf> {
        let (location, base) = (location.trim(), folder_of(from));
        let mut tops = tops(base);
        let catalogs = tops.clone().flat_map(|top| CATALOGS.map(|name| top.join(name)));
        let in_workspace = || {
            let path = location.strip_prefix("project:")?.trim_start_matches('/');
            let within = path.split_once('/').map_or(path, |(_project, rest)| rest);
            tops.find_map(|top| follow(&top, path).or_else(|| follow(&top, within)))
        };
        follow(base, location.strip_prefix("file:").unwrap_or(location))
            .or_else(|| {
                { catalogs }.find_map(|catalog| in_catalog(&catalog, location, &mut Vec::new()))
            })
            .or_else(in_workspace)
            .or_else(|| self.by_name(location, from))
    }

    /// Of the files named as the location ends, the one whose path shares most of that ending.
    fn by_name(&self, location: &str, from: &Path) -> Option<PathBuf> {
        let shared = shared_ending(location);
        let importer = real(from);
        let found = self.nearest(from, |path| shared(path) > 0 && real(path) != importer);
        found.into_iter().min_by_key(|path| Reverse(shared(path)))
    }

    fn nearest(&self, from: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (folders, base) = (self.folders(), real(folder_of(from)));
        let listed =
            folders.iter().flat_map(|folder| folder.listing.get_or_init(|| list(&folder.path)));
        let mut found: Vec<_> = listed.filter(|path| wanted(path)).cloned().collect();
        found.sort_by_cached_key(|path| {
            pathdiff::diff_paths(real(path), &base).map(|way| way.components().count())
        });
        found
    }
}

/// Counts the steps with which a path and a location both end.
fn shared_ending(location: &str) -> impl Fn(&Path) -> usize {
    let location = plain(location).to_lowercase();
    let location = match location.rsplit_once('?') {
        Some((service, "wsdl")) => format!("{}.wsdl", service.trim_end_matches(".wsdl")),
        _ => location,
    };
    move |path| {
        let steps = path.iter().rev().map(|step| step.to_string_lossy().to_lowercase());
        steps.zip(location.rsplit(['/', ':', '=', '#'])).take_while(|(a, b)| a == b).count()
    }
}

/// A web server's folder may be kept beside the process's. So far from the process, a file must
/// have the URL's last folder as well as its name.
fn in_web_folder(url: &str, from: &Path) -> Option<PathBuf> {
    let shared = shared_ending(url);
    let tops = private_tops(folder_of(from)).take_while(|_| url.contains("://"));
    tops.flat_map(|top| list(&top)).find(|path| shared(path) > 1)
}

/// The nearest folder that is marked as a project, or that has this one as `bpel` beside its WSDLs.
fn project_top(folder: &Path) -> Option<PathBuf> {
    let has = |top: &Path, names: &[&str]| names.iter().any(|name| top.join(name).exists());
    let is_bpel = real(folder).file_name().is_some_and(|name| name.eq_ignore_ascii_case("bpel"));
    private_tops(folder).enumerate().find_map(|(level, top)| {
        let is_laid_out = level == 1 && is_bpel && has(&top, &["wsdl", "WSDLs"]);
        (is_laid_out || has(&top, &TOP_MARKS)).then_some(top)
    })
}

/// The [`tops`] below any folder that holds many projects.
fn private_tops(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let crowded = [std::env::home_dir(), Some(std::env::temp_dir())];
    tops(folder).take_while(move |top| {
        let top = real(top);
        top.iter().count() > 2 && !crowded.iter().flatten().any(|folder| real(folder) == top)
    })
}

/// A folder, and those above it that may be the top of its project.
fn tops(folder: &Path) -> impl Iterator<Item = PathBuf> + Clone {
    (0..=MAX_NESTING).map(|levels| join(folder, &"../".repeat(levels)))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The one path of a file or folder, however it was reached.
pub fn real(path: &Path) -> PathBuf {
    Path::new(".").join(path).canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// How a file in a folder, which need not exist yet, refers to another.
pub fn relative(path: &Path, folder: &Path) -> String {
    let (path, folder) = (real(path), Path::new(".").join(folder));
    let start = folder.ancestors().find(|outer| outer.exists()).unwrap_or(&folder);
    let rest = folder.strip_prefix(start).unwrap_or(Path::new(""));
    let way = pathdiff::diff_paths(&path, join(&real(start), &rest.to_string_lossy()));
    way.unwrap_or(path).iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let start = Path::new(".").join(folder);
    let walk = WalkDir::new(&start).min_depth(1).max_depth(MAX_SEARCHED_DEPTH).sort_by(|a, b| {
        (a.file_type().is_dir(), a.file_name()).cmp(&(b.file_type().is_dir(), b.file_name()))
    });
    let entries = walk.into_iter().filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name)
    });
    let files =
        entries.take(MAX_SEARCHED_FILES).flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(folder.join(entry.path().strip_prefix(&start).ok()?))).collect()
}

/// A location without percent escapes and backslashes.
fn plain(location: &str) -> String {
    percent_decode_str(location).decode_utf8_lossy().replace('\\', "/")
}

/// Joins a relative path to a folder, leaving no `..` that can be worked out.
fn join(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for step in Path::new(relative).components() {
        match step {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() && !path.is_symlink() => {
                path.pop();
            }
            _ => path.push(step),
        }
    }
    path
}

/// The file at a path from a folder: as written, or else unescaped and in any letter case.
fn follow(folder: &Path, location: &str) -> Option<PathBuf> {
    let as_written = join(folder, location);
    if as_written.is_file() {
        return Some(as_written);
    }
    let mut path = PathBuf::new();
    for step in &join(folder, &plain(location)) {
        if path.join(step).exists() {
            path.push(step);
        } else {
            let names = Path::new(".").join(&path).read_dir().ok()?.flatten();
            let names = names.map(|entry| entry.file_name());
            path.push(names.filter(|name| name.eq_ignore_ascii_case(step)).min()?);
        }
    }
    path.is_file().then_some(path)
}

/// Looks a location up in an OASIS, NetBeans or ActiveBPEL catalog.
fn in_catalog(catalog: &Path, location: &str, seen: &mut Vec<PathBuf>) -> Option<PathBuf> {
    if seen.len() > MAX_CHAINED_CATALOGS || seen.contains(&real(catalog)) {
        return None;
    }
    seen.push(real(catalog));
    let (document, base) = (Document::read(catalog).ok()?, folder_of(catalog));
    document.root().subtree().find_map(|entry| {
        let any = |names: &[&str]| names.iter().find_map(|name| entry.attribute(name));
        if let Some(next) = entry.attribute("catalog") {
            return in_catalog(&follow(base, next)?, location, seen);
        }
        let target = match any(&["systemIdStartString", "uriStartString"]) {
            Some(start) => {
                format!("{}/{}", entry.attribute("rewritePrefix")?, location.strip_prefix(start)?)
            }
            None if any(&["systemId", "publicId", "name", "location"])? == location => {
                // NetBeans writes a file of the project next door as `nb-uri:project#path`.
                any(&["uri", "classpath"])?.replace("nb-uri:", "../").replace('#', "/")
            }
            None => return None,
        };
        follow(base, &target).or_else(|| follow(&join(base, ".."), &target))
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A temporary folder with these `(path, text)` files.
    pub fn project(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = folder.path().join(path);
            std::fs::create_dir_all(folder_of(&path)).unwrap();
            std::fs::write(path, text).unwrap();
        }
        folder
    }

    #[test]
    fn locations_lead_to_the_files_that_their_authors_meant() {
        let catalog = r#"<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
            <system systemId="urn:mapped" uri="nb-uri:other#src/b.xsd"/>
            <rewriteURI uriStartString="urn:all/" rewritePrefix="lib"/>
            <nextCatalog catalog="catalog.xml"/></catalog>"#;
        let folder = project(&[
            ("p/catalog.xml", catalog),
            ("p/lib/c.xsd", ""),
            ("p/wsdl/d.wsdl", ""),
            ("p/src/My Types/a.xsd", ""),
            ("p/src/As%20Saved.xsd", ""),
            ("p/src/v1/e.wsdl", ""),
            ("p/src/v2/e.wsdl", ""),
            ("p/src/target/built.xsd", ""),
            ("other/src/b.xsd", ""),
        ]);
        let source = folder.path().join("p/src");
        for (location, expected) in [
            ("My%20Types/a.xsd", Some("p/src/My Types/a.xsd")),
            ("As%20Saved.xsd", Some("p/src/As%20Saved.xsd")),
            (r".\my types\A.XSD", Some("p/src/My Types/a.xsd")),
            ("urn:stylesheets:a.xsd", Some("p/src/My Types/a.xsd")),
            ("../lib/c.xsd", Some("p/lib/c.xsd")),
            ("urn:mapped", Some("other/src/b.xsd")),
            ("urn:all/c.xsd", Some("p/lib/c.xsd")),
            ("project:/Renamed/wsdl/d.wsdl", Some("p/wsdl/d.wsdl")),
            ("http://example.invalid/v2/e.wsdl", Some("p/src/v2/e.wsdl")),
            ("http://example.invalid/e?WSDL", Some("p/src/v1/e.wsdl")),
            ("http://example.invalid/wsdl/d.wsdl", Some("p/wsdl/d.wsdl")),
            ("http://example.invalid/d.wsdl", None),
            ("built.xsd", None),
            ("", None),
        ] {
            let found = Files::new(&source).find(location, &source.join("p.bpel"));
            assert_eq!(found, expected.map(|path| folder.path().join(path)), "{location}");
        }
    }

    #[test]
    fn a_project_starts_at_the_top_that_its_layout_shows() {
        for (process, mark) in [
            ("p/bpel/p.bpel", "p/wsdl/a.wsdl"),
            ("p/BPEL/p.bpel", "p/composite.xml"),
            ("p/src/orders/p.bpel", "p/nbproject/project.xml"),
        ] {
            let folder = project(&[(process, ""), (mark, ""), ("p/xsl/a.xsl", ""), ("b.xsl", "")]);
            let from = folder.path().join(process);
            let files = Files::new(folder_of(&from));
            for location in ["../xsl/a.xsl", "project:/P/xsl/a.xsl", "urn:stylesheets:a.xsl"] {
                let expected = Some(folder.path().join("p/xsl/a.xsl"));
                assert_eq!(files.find_inside(location, &from), expected, "{process}: {location}");
            }
            assert!(!files.holds(&folder.path().join("b.xsl")));
        }
    }

    #[test]
    fn each_catalog_of_a_chain_is_read_once() {
        let next = |name| format!(r#"<nextCatalog catalog="{name}"/>"#).repeat(200);
        let chain = ["1.xml", "2.xml", "3.xml", "4.xml"]
            .map(|name| format!("<catalog>{}{}</catalog>", next("catalog.xml"), next(name)));
        let folder = project(&[
            ("catalog.xml", &chain[0]),
            ("1.xml", &chain[1]),
            ("2.xml", &chain[2]),
            ("3.xml", &chain[3]),
            ("4.xml", r#"<catalog><uri name="urn:mapped" uri="a.xsd"/></catalog>"#),
            ("a.xsd", ""),
        ]);
        let found = Files::new(folder.path()).find("urn:mapped", &folder.path().join("p.bpel"));
        assert_eq!(found, Some(folder.path().join("a.xsd")));
    }

    #[test]
    fn only_imports_widen_the_project() {
        let folder = project(&[("p/p.bpel", ""), ("lib/a.wsdl", ""), ("lib/b.xsl", "")]);
        let (files, from) = (Files::new(folder.path().join("p")), folder.path().join("p/p.bpel"));
        assert_eq!(files.find_inside("../lib/b.xsl", &from), None);
        files.find("../lib/a.wsdl", &from).unwrap();
        assert!(files.find_inside("../lib/b.xsl", &from).is_some());
    }
}
