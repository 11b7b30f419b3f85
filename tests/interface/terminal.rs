use crate::screen::Screen;
use crate::support::Sandbox;

#[test]
fn the_terminal_is_restored_after_quitting_and_after_a_signal() {
    let sandbox = Sandbox::with_samples();
    Screen::open(&sandbox, &[]).sees("30 runs").press("q").is_restored();
    Screen::open(&sandbox, &[]).sees("30 runs").press("/a\x03").is_restored();
    for signal in ["TERM", "INT", "HUP", "QUIT"] {
        Screen::open(&sandbox, &[]).sees("30 runs").signal(signal).is_restored();
    }
}

#[test]
#[cfg(dev)]
fn the_terminal_is_restored_after_a_panic() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::with(&sandbox, &[], (80, 24), &[("STEPSIGHT_TEST_PANIC", "1")]);
    assert_eq!(screen.sees("a test asked for a panic").is_restored().exit_code(), 2);
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_shell_continues() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen.sees("30 runs").press("\x1a").is_restored();
    // A signal that comes before the process has stopped is lost.
    while !screen.signal("CONT").look(vt100::Screen::alternate_screen) {}
    screen.sees("30 runs").quit();
}

#[test]
fn a_burst_of_keys_arrives_whole() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    // Stopped meanwhile, so that it finds more than one read takes.
    screen
        .sees("30 runs")
        .signal("STOP")
        .press(&format!("{}?", "jk".repeat(800)))
        .signal("CONT")
        .sees("╭ Help");
}

#[test]
fn an_enter_that_is_typed_before_the_first_screen_counts() {
    let sandbox = Sandbox::with_samples();
    Screen::start(&sandbox, &[], (80, 24), &[], "/name:tidy-build-folder\r")
        .sees("[Inspect]")
        .sees("Tidy the build");
}

#[test]
#[should_panic(expected = "`sees` must come before `misses`")]
fn a_text_cannot_be_missed_before_the_screen_is_drawn() {
    Screen::open(&Sandbox::with_samples(), &[]).misses("30 runs");
}

#[test]
#[should_panic(expected = "30 runs is on the screen")]
fn a_text_on_the_screen_is_not_missed() {
    Screen::open(&Sandbox::with_samples(), &[]).sees("30 runs").misses("30 runs");
}
