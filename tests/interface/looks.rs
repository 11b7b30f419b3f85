use insta::assert_snapshot;

use crate::TIDY;
use crate::screen::{ESCAPE, Screen};
use crate::support::Sandbox;

#[test]
fn every_screen_at_each_size() {
    for (columns, rows) in [(80, 24), (130, 32), (200, 50)] {
        let sandbox = Sandbox::with_samples();
        let mut screen = Screen::with(&sandbox, &[], (columns, rows), &[]);
        screen.sees("╭ 30 runs").until("what each run did", |screen| !screen.text().contains('⋯'));
        assert_snapshot!(
            format!("runs-{columns}"),
            screen
                .sees("╭ 30 runs")
                .sees(" Steps")
                .sees(if columns == 200 { "tool  " } else { "" })
                .settled()
                .text()
        );
        assert_snapshot!(format!("agreement-{columns}"), screen.press("3").sees("kappa").text());
        screen.find(TIDY).press("fvhlj").sees("Step 6 · agent").sees("saved");
        assert_snapshot!(format!("inspect-{columns}"), screen.settled().text());
    }
}

#[test]
fn a_resize_changes_the_layout() {
    let sandbox = Sandbox::with_samples();
    let mut screen = Screen::open(&sandbox, &[]);
    screen
        .find(TIDY)
        .resize(200, 50)
        .sees("⚑ reference")
        .resize(30, 5)
        .sees("at least")
        .resize(80, 24)
        .sees("* you");
}

#[test]
fn colours_fit_the_terminal() {
    let sandbox = Sandbox::with_samples();
    let output =
        |variables: &[(&str, &str)]| Screen::with(&sandbox, &[], (80, 24), variables).sees("▸").bytes();
    assert!(output(&[("COLORTERM", "truecolor")]).contains("38;2;"));
    let indexed = output(&[]);
    assert!(indexed.contains("38;5;") && !indexed.contains("38;2;"));
    let basic = output(&[("TERM", "xterm")]);
    assert!(basic.contains("\x1b[31") && !basic.contains("8;5;") && !basic.contains("8;2;"));
    let plain = output(&[("NO_COLOR", "1"), ("COLORTERM", "truecolor")]);
    assert!(
        plain.contains("\x1b[7m")
            && !plain.contains("\x1b[31")
            && !plain.contains("8;5;")
            && !plain.contains("8;2;")
    );
}

#[test]
fn an_own_theme_is_offered_and_remembered() {
    let sandbox = Sandbox::with_samples();
    sandbox.write("config/stepsight/themes/amber.toml", "text = { fg = \"#ffb000\", bg = \"#010203\" }");
    let config = sandbox.path("config").display().to_string();
    let variables = [("COLORTERM", "truecolor"), ("XDG_CONFIG_HOME", config.as_str())];
    let is_amber = |screen: &Screen| {
        screen.look(|screen| screen.cell(0, 0).unwrap().bgcolor()) == vt100::Color::Rgb(1, 2, 3)
    };
    let mut screen = Screen::with(&sandbox, &[], (80, 24), &variables);
    screen
        .press("T")
        .sees("amber")
        .sees("colour-blind")
        .sees("high-contrast")
        .sees("light")
        .press("1")
        .until("amber", is_amber);
    screen.press(ESCAPE).quit();
    Screen::with(&sandbox, &[], (80, 24), &variables).until("amber", is_amber);
}
