//! Many runs: their store, resuming, and batches.
