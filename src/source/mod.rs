//! A document: locating values in it, splitting it, and merging the answers of its parts.
