//! Tables of test data.
