//! Turns runs and figures into styled text and tables, knowing nothing of the terminal. The commands print
//! these and the interface colours them, so the two always say the same.

pub mod agreement;
pub mod among;
pub mod basis;
mod blocks;
pub mod breakdowns;
mod cases;
mod charts;
pub mod comments;
pub mod comparison;
pub mod curves;
pub mod diffs;
mod document;
pub mod evidence;
pub mod flow;
pub mod gist;
pub mod guidelines;
pub mod history;
pub mod html;
pub mod hunt;
pub mod import;
mod latex;
pub mod ledger;
mod left_out;
mod markdown;
mod methods;
pub mod modes;
pub mod numbers;
pub mod paired;
pub mod passages;
pub mod quotations;
pub mod ranking;
pub mod rates;
pub mod readable;
pub mod sheet;
pub mod side_by_side;
pub mod snippet;
pub mod study;
pub mod sweep;
mod syntax;
pub mod team;
pub mod timing;
pub mod verdicts;

pub use blocks::{Block, Line, Mark, Span, Style, fold_mark, lay_out, mark, plain, restyle, section, span};
