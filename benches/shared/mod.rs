//! What the suite and the comparison with peers have in common.

pub mod calling;
pub mod canned;
pub mod damage;
pub mod floor;
pub mod measure;
pub mod pinning;
pub mod reading;
pub mod server;
pub mod table;
pub mod workload;

pub type Fallible<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The APIs that have canned replies and floors. formwork's own enum is `non_exhaustive`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Gemini,
}
