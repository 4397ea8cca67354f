//! Copies a WSDL from a URL, with what it imports from the same origin.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use reqwest::Url;

use super::limits::shown;
use crate::diagnostic::{Diagnostic, Result};
use crate::xml::{Document, Rewrite};

const MAX_FILES: usize = 100;

/// Gives the path of the WSDL in the folder, and a warning for each import that was left.
pub fn copy(
    wsdl: Url,
    folder: &Path,
    get: impl Fn(&Url) -> Result<Vec<u8>>,
) -> Result<(PathBuf, Vec<Diagnostic>)> {
    let (mut urls, mut warnings) = (IndexSet::from([wsdl]), Vec::new());
    let name = |number: usize| format!("{number}.wsdl");
    for number in 0..=MAX_FILES {
        let Some(url) = urls.get_index(number).cloned() else {
            return Ok((folder.join(name(0)), warnings));
        };
        let document = Document::decode(Path::new(&shown(&url)), &get(&url)?)?;
        let mut rewrite = Rewrite::of(&document);
        let tags = document.root().subtree();
        for tag in tags.filter(|tag| matches!(tag.local(), "import" | "include" | "redefine")) {
            for attribute in ["location", "schemaLocation"] {
                let Some(location) = tag.attribute(attribute) else { continue };
                let near = url.join(location.trim()).ok().filter(|it| it.origin() == url.origin());
                if near.is_none() {
                    let left =
                        tag.place_of(attribute).error("nothing is fetched from another host");
                    warnings.push(left.help("save the files in a folder, and name the WSDL there"));
                }
                let copy = near.map(|near| name(urls.insert_full(near).0));
                rewrite.set(tag, attribute, copy.as_deref());
            }
        }
        let path = folder.join(name(number));
        std::fs::write(&path, rewrite.finish()).map_err(|it| Diagnostic::io("write", &path, it))?;
    }
    Err(Diagnostic::new(format!("the WSDL imports more than the limit of {MAX_FILES} files")))
}
