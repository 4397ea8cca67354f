//! Suspiciousness.
