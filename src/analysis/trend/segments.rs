//! Divides a series into level and sloping segments, by least squares with a price on each.

/// The fewest runs that make a level of their own.
pub const SHORTEST_LEVEL: usize = 3;
/// A shorter slope can't be told from a step or two.
const SHORTEST_SLOPE: usize = 8;
/// Only this many starts are kept for the segment in progress, so the time grows as the series does.
const MOST_STARTS: usize = 32;

/// A line over the indices `start..end`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Segment {
    pub start: usize,
    pub end: usize,
    mean: f64,
    pub slope: f64,
}

impl Segment {
    pub fn at(&self, index: usize) -> f64 {
        self.mean + self.slope * (index as f64 - (self.start + self.end - 1) as f64 / 2.0)
    }

    /// The variance of the line at either end, over that of one value. A slope's two ends err in opposite
    /// directions, which makes it 6 and not 4 over the length.
    pub fn end_variance(&self) -> f64 {
        (if self.slope == 0.0 { 1.0 } else { 6.0 }) / (self.end - self.start) as f64
    }
}

/// `noise` is the values' standard deviation. It takes at least [`SHORTEST_LEVEL`] values.
pub fn fit(values: &[f64], noise: f64) -> Vec<Segment> {
    // A boundary is chosen from among all places and a slope is not, so it costs more.
    let slope_price = ((values.len() as f64).ln() + 3.0) * noise.powi(2);
    let boundary_price = 2.0 * slope_price;
    let mut sums = vec![(0.0, 0.0)];
    for (index, value) in values.iter().map(|value| value - values[0]).enumerate() {
        sums.push((sums[index].0 + value, sums[index].1 + value * index as f64));
    }
    // The better line over a range, and how much of the sum of squares it explains, less its price.
    let line = |start: usize, end: usize| {
        let (length, sum) = ((end - start) as f64, sums[end].0 - sums[start].0);
        let moment = sums[end].1 - sums[start].1 - sum * (start + end - 1) as f64 / 2.0;
        let slope = moment * 12.0 / (length * (length * length - 1.0));
        let slopes = end - start >= SHORTEST_SLOPE && slope * moment > slope_price;
        let (slope, of_slope) = if slopes { (slope, slope * moment - slope_price) } else { (0.0, 0.0) };
        let segment = Segment { start, end, mean: values[0] + sum / length, slope };
        (sum * sum / length + of_slope - boundary_price, segment)
    };
    // For each length: the gain of the best division of that many values, and its last segment.
    let mut best = vec![(0.0, Segment::default()); values.len() + 1];
    let (mut starts, mut gains) = (Vec::new(), Vec::new());
    for end in SHORTEST_LEVEL..=values.len() {
        starts.extend(Some(end - SHORTEST_LEVEL).filter(|&start| start == 0 || start >= SHORTEST_LEVEL));
        gains.clear();
        gains.extend(starts.iter().map(|&start| best[start].0 + line(start, end).0));
        let by_gain = |a: &usize, b: &usize| gains[*a].total_cmp(&gains[*b]);
        let winner = (0..starts.len()).max_by(by_gain).unwrap_or(0);
        best[end] = (gains[winner], line(starts[winner], end).1);
        if starts.len() > MOST_STARTS {
            // The newest starts have had too few values to show their worth.
            starts.remove((0..starts.len() - SHORTEST_SLOPE).min_by(by_gain).unwrap_or(0));
        }
    }
    let before = |segment: &Segment| (segment.start > 0).then(|| best[segment.start].1);
    let mut segments: Vec<Segment> = std::iter::successors(Some(best[values.len()].1), before).collect();
    segments.reverse();
    segments
}
