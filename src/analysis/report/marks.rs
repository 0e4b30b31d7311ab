//! The symbols that point out single points of a chart.

use maud::{Markup, html};
use plotters::coord::Shift;
use plotters::prelude::*;

/// Later marks are drawn over earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Tried,
    AsFound,
    OutsideLimits,
    OffClock,
    FailedRound,
    WrongRound,
    Advised,
    Chosen,
    BadRun,
    FirstWorse,
}

impl Mark {
    pub fn legend_key(self) -> Markup {
        let (symbol, class, meaning) = match self {
            Self::Tried => ("●", "muted", "within the limits"),
            Self::AsFound => ("▲", "muted", "the board as found"),
            Self::Chosen => ("◯", "good", "the choice"),
            Self::OutsideLimits => ("□", "bad", "outside the limits"),
            Self::OffClock => ("×", "bad", "throttled or disturbed"),
            Self::FailedRound => ("■", "bad", "crashed or hung round"),
            Self::WrongRound => ("▲", "bad", "wrong round"),
            Self::Advised => ("◯", "good", "advised point"),
            Self::BadRun => ("□", "bad", "bad run"),
            Self::FirstWorse => ("◯", "bad", "first worse run"),
        };
        html! { span { b class=(class) { (symbol) } " " (meaning) } }
    }

    pub fn draw(self, area: &DrawingArea<SVGBackend, Shift>, (x, y): (i32, i32)) -> anyhow::Result<()> {
        // The colours of the classes `bad`, `good` and `muted` in style.css.
        const BAD: RGBColor = RGBColor(0xc0, 0x26, 0x2d);
        const GOOD: RGBColor = RGBColor(0x0b, 0x7a, 0x4b);
        const MUTED: RGBColor = RGBColor(0x5b, 0x66, 0x75);
        Ok(match self {
            Self::Tried => area.draw(&Circle::new((x, y), 2, MUTED.filled())),
            Self::AsFound => area.draw(&TriangleMarker::new((x, y), 7, MUTED.filled())),
            Self::FirstWorse => area.draw(&Circle::new((x, y), 6, BAD.stroke_width(2))),
            Self::OutsideLimits | Self::BadRun => {
                area.draw(&Rectangle::new([(x - 5, y - 5), (x + 5, y + 5)], BAD))
            }
            Self::OffClock => area.draw(&Cross::new((x, y), 4, BAD.stroke_width(2))),
            Self::FailedRound => area.draw(&Rectangle::new([(x - 4, y - 4), (x + 4, y + 4)], BAD.filled())),
            Self::WrongRound => area.draw(&TriangleMarker::new((x, y), 7, BAD.filled())),
            Self::Advised | Self::Chosen => area.draw(&Circle::new((x, y), 8, GOOD.stroke_width(2))),
        }?)
    }
}
