//! The commands that read and label a workspace, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod agree;
mod agree_kinds;
mod behaviour;
mod contract;
mod defaults;
mod discovery;
mod evidence;
mod exploring;
mod flat_table;
mod gathering;
mod hunts;
mod init;
mod label;
mod label_tables;
mod large;
mod monitors;
mod panels;
mod paper;
mod planted;
mod published;
mod publishing;
mod queues;
mod rates;
mod report;
mod runs;
mod s3;
mod schemes;
mod search;
mod search_equals_scan;
mod show;
mod step_scores;
mod stored;
mod weighted;
mod world;
