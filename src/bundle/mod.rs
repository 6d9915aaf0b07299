//! The folder that installs with no network.

mod building;
mod commit;
mod folder;
mod generated;
mod overlap;
mod ownership;
mod parts;
mod readme;
mod space;
mod stage;
mod steps;
mod swap;
mod verify;
mod work;
mod writer;

pub use self::folder::{Destination, Folder};
pub(crate) use self::generated::SUMS;
pub use self::generated::summed_files;
#[cfg(any(test, fuzzing))]
pub use self::parts::check;
pub use self::parts::conda::repodata;
pub use self::parts::script::{check_files, describing_script, install_command};
pub use self::verify::{check_file, require_finished, verify, verify_with};
pub use self::work::{Scratch, WorkFolder};
pub use self::writer::Writer;
