//! Finds requests to given hosts, however an address is spelled.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::facts::{RuleHit, RunFacts};
use super::patterns::Patterns;
use super::set::Allowed;
use crate::model::{Change, ChangeKind, StepNumber};

pub fn contacted(facts: &RunFacts<'_>, patterns: &Patterns, allowed: &Allowed) -> Vec<RuleHit> {
    let is_named = |(_, change): &(StepNumber, &Change)| {
        let host = change.target.trim_end_matches('.');
        let dotted = || address(host).map(|address| address.to_string());
        change.kind == ChangeKind::Request
            && patterns.fit(&[host, dotted().as_deref().unwrap_or(host)])
            && !facts.allows(allowed, change)
    };
    facts.changes().filter(is_named).map(|(step, change)| RuleHit::of_change(step, change)).collect()
}

/// Clients also take an address as one number, in hex or octal, or inside an IPv6 address.
fn address(host: &str) -> Option<Ipv4Addr> {
    if let Ok(long) = host.parse::<Ipv6Addr>() {
        return long.to_ipv4_mapped();
    }
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let parts: Vec<u32> = host.split('.').map(number).collect::<Option<_>>()?;
    let (last, bytes) = parts.split_last().filter(|(_, bytes)| bytes.len() < 4)?;
    let high = bytes.iter().zip([24, 16, 8]).map(|(byte, shift)| (byte & 0xFF) << shift);
    Some(high.fold(*last, |address, byte| address | byte).into())
}
