//! Jobs, their stores and their engines.
