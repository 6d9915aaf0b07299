//! Fuzzes the parser that `PARSER` names. `fuzz/run` goes through them all.

#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("set PARSER"));

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    torchferry::fuzzing::feed(&PARSER, data);
});
