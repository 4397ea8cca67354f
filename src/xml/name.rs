//! Interned names and prefix bindings: copying and comparing them costs one word.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, RwLock, RwLockReadGuard};

use foldhash::HashMap;

use super::ns;

type Pair<'a> = (&'a str, &'a str);
/// Each value is its own key, so that it can be found by one that is only borrowed.
type Table<T> = LazyLock<RwLock<HashMap<&'static T, &'static T>>>;

static STRINGS: Table<str> = LazyLock::new(RwLock::default);
static NAMES: Table<Pair<'static>> = LazyLock::new(RwLock::default);
static BINDINGS: Table<[Pair<'static>]> = LazyLock::new(RwLock::default);

/// Interned values are never freed, so documents may add only this many bytes of them.
const MAX_INTERNED: usize = 256 << 20;
static INTERNED: AtomicUsize = AtomicUsize::new(0);

/// Whether names that are still unknown must be refused.
pub(super) fn is_full() -> bool {
    INTERNED.load(Relaxed) > MAX_INTERNED
}

fn read<T>(table: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    table.read().expect("interning does not panic")
}

fn find<K: Hash + Eq + ?Sized, V: Copy>(table: &HashMap<&K, V>, key: &K) -> Option<V> {
    table.get(key).copied()
}

fn intern<T: Hash + Eq + ?Sized>(
    table: &Table<T>,
    value: &T,
    own: impl FnOnce() -> Box<T>,
) -> &'static T {
    let known = find(&read(table), value);
    known.unwrap_or_else(|| {
        let mut table = table.write().expect("interning does not panic");
        find(&table, value).unwrap_or_else(|| {
            INTERNED.fetch_add(size_of_val(value) + 32, Relaxed);
            let kept = &*Box::leak(own());
            table.insert(kept, kept);
            kept
        })
    })
}

/// The same text, at an address that can be read. An empty string's usually cannot, and with
/// AVX-512 `memcmp` then takes a hundred times as long.
#[inline]
fn addressed(text: &str) -> &str {
    if text.is_empty() { &ns::XML[..0] } else { text }
}

fn intern_pair((first, second): Pair) -> Pair<'static> {
    let string = |text: &str| addressed(intern(&STRINGS, text, || text.into()));
    (string(first), string(second))
}

/// An expanded name. The empty namespace is "no namespace".
#[derive(Clone, Copy)]
pub struct Name(&'static Pair<'static>);

impl Name {
    pub fn new(namespace: &str, local: &str) -> Self {
        Self::known(namespace, local).unwrap_or_else(|| {
            let pair = intern_pair((namespace, local));
            Self(intern(&NAMES, &pair, || Box::new(pair)))
        })
    }

    pub fn unqualified(local: &str) -> Self {
        Self::new("", local)
    }

    /// The name, if it is interned already.
    pub(super) fn known(namespace: &str, local: &str) -> Option<Self> {
        find(&read(&NAMES), &(addressed(namespace), local)).map(Self)
    }

    pub fn namespace(self) -> &'static str {
        self.0.0
    }

    pub fn local(self) -> &'static str {
        self.0.1
    }

    pub fn is(self, namespace: &str, local: &str) -> bool {
        self.local() == local && self.namespace() == addressed(namespace)
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Name {}

/// The hash differs between executions, so nothing stored or shown may depend on it.
impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.cmp(other.0)
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// `{namespace}local`, or the bare local name.
impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace() {
            "" => f.write_str(self.local()),
            namespace => write!(f, "{{{namespace}}}{}", self.local()),
        }
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The prefixes in scope at an element. The empty prefix is the default namespace.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Namespaces(&'static [Pair<'static>]);

impl Namespaces {
    /// From `(prefix, namespace)` pairs with distinct prefixes.
    pub fn new<'a>(bindings: impl IntoIterator<Item = Pair<'a>>) -> Self {
        let mut pairs: Vec<_> = bindings.into_iter().map(intern_pair).collect();
        pairs.sort_unstable();
        Self(intern(&BINDINGS, &pairs[..], || pairs[..].into()))
    }

    /// The bindings, if they are interned already.
    pub(super) fn known<'a>(bindings: impl Iterator<Item = Pair<'a>>) -> Option<Self> {
        let mut pairs: Vec<_> = bindings.map(|(prefix, uri)| (addressed(prefix), uri)).collect();
        pairs.sort_unstable();
        find(&read(&BINDINGS), &pairs[..]).map(Self)
    }

    /// The `(prefix, namespace)` pairs, ordered by prefix.
    pub fn iter(self) -> impl Iterator<Item = Pair<'static>> + Clone {
        self.0.iter().copied()
    }

    pub fn uri(self, prefix: &str) -> Option<&'static str> {
        let bound = self.iter().find(|pair| pair.0 == addressed(prefix)).map(|pair| pair.1);
        bound.or((prefix == "xml").then_some(ns::XML))
    }

    /// A prefix bound to the namespace: the empty one, if it is the default.
    pub fn prefix(self, namespace: &str) -> Option<&'static str> {
        let bound = self.iter().find(|pair| pair.1 == namespace).map(|pair| pair.0);
        bound.or((namespace == ns::XML).then_some("xml"))
    }

    /// Expands a QName as XML Schema does: with no prefix, it takes the default namespace.
    pub fn resolve(self, qname: &str) -> Option<Name> {
        let qname = super::trim(qname);
        Some(match qname.split_once(':') {
            Some((prefix, local)) => Name::new(self.uri(prefix)?, local),
            None => Name::new(self.uri("").unwrap_or(""), qname),
        })
    }
}
