//! The learning curve, as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

const PANEL: (u32, u32) = (480, 320);
const INK: RGBColor = RGBColor(31, 96, 168);

/// The title of the first panel.
pub const LOSS: &str = "training loss";

/// Whether a picture is one that a run drew.
pub fn is_learning_curve(svg: &str) -> bool {
    let has_size =
        |panels| svg.starts_with(&format!("<svg width=\"{}\" height=\"{}\"", PANEL.0 * panels, PANEL.1));
    (1..=2).any(has_size) && svg.contains(LOSS)
}

/// Draws each named series that has any points in a panel of its own, against the epoch.
pub fn learning_curve(series: &[(&str, &[f64])]) -> Result<String> {
    let series: Vec<_> = series.iter().filter(|(_, values)| !values.is_empty()).collect();
    let mut svg = String::new();
    {
        let page =
            SVGBackend::with_string(&mut svg, (PANEL.0 * series.len() as u32, PANEL.1)).into_drawing_area();
        page.fill(&WHITE)?;
        for (area, (title, values)) in page.split_evenly((1, series.len())).iter().zip(series) {
            panel(area, title, values)?;
        }
        page.present()?;
    }
    Ok(svg)
}

fn panel(area: &DrawingArea<SVGBackend<'_>, Shift>, title: &str, values: &[f64]) -> Result<()> {
    let points = || (1..).zip(values.iter().copied());
    let (low, high) =
        values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let margin = ((high - low) / 10.0).max(high.abs() / 100.0).max(1e-3);
    let mut chart = ChartBuilder::on(area)
        .caption(title, ("sans-serif", 18))
        .margin(12)
        .x_label_area_size(36)
        .y_label_area_size(56)
        .build_cartesian_2d(0..values.len() + 1, low - margin..high + margin)?;
    chart
        .configure_mesh()
        .x_desc("epoch")
        .max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.1))
        .draw()?;
    chart.draw_series(LineSeries::new(points(), INK.stroke_width(2)))?;
    chart.draw_series(points().map(|point| Circle::new(point, 3, INK.filled())))?;
    Ok(())
}
