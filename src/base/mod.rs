//! What every layer needs, and that knows nothing of anchors.

pub mod environment;
pub mod fail_point;
pub mod mask;
pub mod moment;
pub mod problem;
pub mod progress;
pub mod quick_hash;
pub mod text;
pub mod workers;
