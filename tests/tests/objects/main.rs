//! Objects: ownership, collections, construction in place and deleters.

mod aliases;
mod casts;
mod collections;
mod costs;
mod drops;
mod emplace;
mod meetings;
mod recursion;
mod trees;
mod types;
