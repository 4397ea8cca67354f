//! Velocity templates.
