//! Tests through the library's public interface and through the binary.
