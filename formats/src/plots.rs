//! Draws panels of curves as a PNG, and maps side by side as an animated GIF.

use std::{error::Error, io::Write, ops::Range};

use plotters::{coord::Shift, prelude::*, style::register_font};

type PlotResult = Result<(), Box<dyn Error + Send + Sync>>;
type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;

const FONT: &str = "sans-serif";
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const CURVE_COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115)];
const PANEL_PIXELS: (u32, u32) = (330, 230);
const MAP_PIXELS: (u32, u32) = (400, 270);
const TITLE_PIXELS: u32 = 34;
const FRAME_CENTISECONDS: u16 = 120;

pub struct Panel {
    pub title: String,
    pub x_label: &'static str,
    /// Each curve's name for the legend, and its points. NaN points are skipped.
    pub curves: Vec<(&'static str, Vec<(f64, f64)>)>,
}

/// Draws a title above a grid of panels. Returns the RGB pixels, the width and the height.
fn draw(
    title: &str,
    (rows, columns): (usize, usize),
    pixels: (u32, u32),
    draw_panel: impl Fn(&Area, usize) -> PlotResult,
) -> Result<(Vec<u8>, u32, u32), Box<dyn Error + Send + Sync>> {
    register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "the font is damaged")?;
    let (width, height) = (columns as u32 * pixels.0, rows as u32 * pixels.1 + TITLE_PIXELS);
    let mut image = vec![255; 3 * (width * height) as usize];
    {
        let root = BitMapBackend::with_buffer(&mut image, (width, height)).into_drawing_area();
        let (top, rest) = root.split_vertically(TITLE_PIXELS);
        top.draw(&Text::new(title, (10, 8), (FONT, 20)))?;
        rest.split_evenly((rows, columns))
            .iter()
            .enumerate()
            .try_for_each(|(index, area)| draw_panel(area, index))?;
    }
    Ok((image, width, height))
}

fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values
        .filter(|value| value.is_finite())
        .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    if low < high {
        low..high
    } else if low == high {
        low..low + 1.0
    } else {
        0.0..1.0
    }
}

fn short(value: f64) -> String {
    if value != 0.0 && value.abs() < 0.01 {
        format!("{value:.1e}")
    } else {
        format!("{}", (value * 100.0).round() / 100.0 + 0.0)
    }
}

/// Draws the panels row by row. Each vertical axis includes zero.
pub fn write_panels(out: impl Write, title: &str, columns: usize, panels: &[Panel]) -> PlotResult {
    let (image, width, height) =
        draw(title, (panels.len().div_ceil(columns), columns), PANEL_PIXELS, |area, index| {
            let Some(Panel { title, x_label, curves }) = panels.get(index) else { return Ok(()) };
            let points = || curves.iter().flat_map(|(_, points)| points);
            let heights = extent(points().flat_map(|point| [0.0, 1.3 * point.1]));
            let mut chart = ChartBuilder::on(area)
                .caption(title, (FONT, 15))
                .margin(8)
                .x_label_area_size(32)
                .y_label_area_size(46)
                .build_cartesian_2d(extent(points().map(|point| point.0)), heights)?;
            let mut mesh = chart.configure_mesh();
            mesh.x_desc(*x_label).x_labels(7).y_labels(5).max_light_lines(0).bold_line_style(BLACK.mix(0.08));
            mesh.x_label_formatter(&|x| short(*x))
                .y_label_formatter(&|y| short(*y))
                .label_style((FONT, 13))
                .draw()?;
            for ((name, points), colour) in curves.iter().zip(CURVE_COLOURS) {
                let (known, line) =
                    (points.iter().copied().filter(|point| point.1.is_finite()), colour.stroke_width(2));
                let legend = move |(x, y)| PathElement::new([(x, y), (x + 16, y)], line);
                chart.draw_series(LineSeries::new(known, line).point_size(1))?.label(*name).legend(legend);
            }
            if index == 0 {
                let mut legend = chart.configure_series_labels();
                legend.label_font((FONT, 13)).position(SeriesLabelPosition::LowerRight).draw()?;
            }
            Ok(())
        })?;
    let mut encoder = png::Encoder::new(out, width, height);
    encoder.set_color(png::ColorType::Rgb);
    Ok(encoder.write_header()?.write_image_data(&image)?)
}

pub enum Places {
    /// Longitude and latitude.
    Points(Vec<[f64; 2]>),
    Cells(Vec<geo::Rect>),
}

pub struct Map {
    pub title: String,
    /// One value for each place.
    pub values: Vec<f32>,
    /// The end of the colour scale. The scale runs from white at zero to dark blue at `limit`, or, if it
    /// `diverges`, from blue at `-limit` to red at `limit`.
    pub limit: f32,
    pub diverges: bool,
}

impl Map {
    fn colour(&self, value: f32) -> RGBColor {
        let share = (value / self.limit).clamp(-1.0, 1.0);
        let (end, share) = match (self.diverges, share > 0.0) {
            _ if share.is_nan() => return RGBColor(120, 120, 120),
            (true, true) => ([178, 24, 43], share),
            (true, false) => ([33, 102, 172], -share),
            (false, _) => ([8, 48, 107], share.max(0.0).sqrt()),
        };
        let [red, green, blue] = end.map(|end: u8| (245.0 + share * (f32::from(end) - 245.0)) as u8);
        RGBColor(red, green, blue)
    }

    fn draw(&self, area: &Area, places: &Places) -> PlotResult {
        let corners: Vec<[f64; 2]> = match places {
            Places::Points(points) => {
                points.iter().flat_map(|&[x, y]| [[x - 1.0, y - 1.0], [x + 1.0, y + 1.0]]).collect()
            }
            Places::Cells(cells) => {
                cells.iter().flat_map(|cell| [cell.min().into(), cell.max().into()]).collect()
            }
        };
        let [lons, lats] = [0, 1].map(|axis| extent(corners.iter().map(|corner| corner[axis])));
        let mut chart = ChartBuilder::on(area)
            .caption(&self.title, (FONT, 15))
            .margin(6)
            .x_label_area_size(20)
            .y_label_area_size(30)
            .build_cartesian_2d(lons, lats)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh().x_labels(6).y_labels(5).label_style((FONT, 12));
        mesh.x_label_formatter(&|x| short(*x)).y_label_formatter(&|y| short(*y)).draw()?;
        let fills = self.values.iter().map(|&value| self.colour(value).filled());
        match places {
            Places::Points(points) => chart
                .draw_series(points.iter().zip(fills).map(|(&[x, y], fill)| Circle::new((x, y), 4, fill)))?,
            Places::Cells(cells) => chart.draw_series(
                cells
                    .iter()
                    .zip(fills)
                    .map(|(cell, fill)| Rectangle::new([cell.min().x_y(), cell.max().x_y()], fill)),
            )?,
        };
        Ok(())
    }
}

/// Each frame is a title and its maps, which are drawn row by row.
pub fn write_animation(
    out: impl Write,
    places: &Places,
    columns: usize,
    frames: &[(String, Vec<Map>)],
) -> PlotResult {
    let rows = frames.first().map_or(0, |(_, maps)| maps.len().div_ceil(columns));
    let size =
        [columns as u32 * MAP_PIXELS.0, rows as u32 * MAP_PIXELS.1 + TITLE_PIXELS].map(|side| side as u16);
    let mut encoder = gif::Encoder::new(out, size[0], size[1], &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    for (title, maps) in frames {
        let (image, ..) = draw(title, (rows, columns), MAP_PIXELS, |area, index| {
            maps.get(index).map_or(Ok(()), |map| map.draw(area, places))
        })?;
        let frame = gif::Frame::from_rgb_speed(size[0], size[1], &image, 20);
        encoder.write_frame(&gif::Frame { delay: FRAME_CENTISECONDS, ..frame })?;
    }
    Ok(())
}
