//! Evidence, salvage, updates and long documents.
