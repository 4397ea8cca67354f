//! Cases that state what XML Schema allows.
