//! XSLT 1.0.
