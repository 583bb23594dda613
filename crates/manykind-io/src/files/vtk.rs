//! VTK's XML formats, for ParaView: a `.vti` holds one state, and a `.pvd` lists a series of them.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use anyhow::Result;
use manykind::{Field, Geometry, Scalar, Simulation};

/// What follows this is the step or the time, up to the next quote.
const TIME_ATTRIBUTE: &str = "timestep=\"";
const PVD_END: &str = "  </Collection>\n</VTKFile>\n";

/// Each element is a cell, and x is the last axis. `fields` starts with `kind`, and none is empty.
pub fn write_vti(
    file: &mut impl Write,
    time: f64,
    simulation: &Simulation,
    fields: &[Field],
    geometry: Option<&Geometry>,
) -> Result<()> {
    let (kind, shape) = (&fields[0], simulation.shape());
    let placement = placement(geometry, shape.len());
    let bytes_of = |field: &Field| shape.iter().chain(&field.axes).product::<usize>() * field.scalar.size();
    let cells = shape.iter().rev().chain(&[0, 0]).take(3);
    let extent = cells.map(|cells| format!("0 {cells}")).collect::<Vec<_>>().join(" ");
    let shown = fields[1..].iter().find(|field| field.kind.is_none() && field.axes.is_empty());
    // A string is its bytes as numbers, and then a zero.
    let names = kind.variants.as_deref().unwrap_or_default();
    let letters: Vec<String> =
        names.iter().flat_map(|name| name.bytes().chain([0])).map(|byte| byte.to_string()).collect();
    writeln!(
        file,
        r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
  <ImageData WholeExtent="{extent}" {placement}>
    <FieldData>
      <DataArray type="Float64" Name="TimeValue" NumberOfTuples="1" format="ascii">{time}</DataArray>
      <Array type="String" Name="kinds" NumberOfTuples="{}" format="ascii">{}</Array>
    </FieldData>
    <Piece Extent="{extent}">
      <CellData Scalars="{}">"#,
        names.len(),
        letters.join(" "),
        shown.unwrap_or(kind).name,
    )?;
    let mut offset = 0;
    for field @ Field { name, scalar, axes, .. } in fields {
        let (ty, components) = (type_name(*scalar), axes.iter().product::<usize>());
        writeln!(
            file,
            r#"        <DataArray type="{ty}" Name="{name}" NumberOfComponents="{components}" format="appended" offset="{offset}"/>"#
        )?;
        offset += size_of::<u64>() + bytes_of(field);
    }
    write!(file, "      </CellData>\n    </Piece>\n  </ImageData>\n  <AppendedData encoding=\"raw\">\n_")?;
    simulation.read_in_parts(
        &Vec::from_iter(fields.iter().map(|field| field.name.as_str())),
        true,
        |part| {
            part.shape
                .map_or(Ok(()), |_| file.write_all(&(bytes_of(&fields[part.field]) as u64).to_le_bytes()))?;
            file.write_all(part.bytes)
        },
    )??;
    Ok(writeln!(file, "\n  </AppendedData>\n</VTKFile>")?)
}

/// The attributes that place the image. VTK's origin is the corner of the first cell, and its x is our last axis.
fn placement(geometry: Option<&Geometry>, rank: usize) -> String {
    let Some(geometry) = geometry else { return r#"Origin="0 0 0" Spacing="1 1 1""#.to_owned() };
    let (mut steps, mut spacing, rank) = (geometry.steps, geometry.spacing(), rank.min(3));
    steps[..rank].reverse();
    spacing[..rank].reverse();
    let corner = [0, 1, 2]
        .map(|row| geometry.origin[row] - steps[..rank].iter().map(|step| step[row] / 2.0).sum::<f64>());
    let direction = [0, 1, 2].map(|row| [0, 1, 2].map(|axis| steps[axis][row] / spacing[axis]));
    // Adding 0 turns -0 into 0.
    let text = |numbers: &[f64]| Vec::from_iter(numbers.iter().map(|own| (own + 0.0).to_string())).join(" ");
    format!(
        r#"Origin="{}" Spacing="{}" Direction="{}""#,
        text(&corner),
        text(&spacing),
        text(direction.as_flattened())
    )
}

fn type_name(scalar: Scalar) -> String {
    let family = match scalar {
        _ if scalar.is_float() => "Float",
        _ if scalar.is_signed() => "Int",
        _ => "UInt",
    };
    format!("{family}{}", 8 * scalar.size())
}

/// Takes each step or time with the name of its file, in the same folder.
pub fn write_pvd(file: &mut impl Write, series: impl Iterator<Item = (f64, String)>) -> Result<()> {
    writeln!(file, "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>")?;
    series.map(pvd_entry).try_for_each(|entry| file.write_all(entry.as_bytes()))?;
    Ok(file.write_all(PVD_END.as_bytes())?)
}

/// Adds to what [`write_pvd`] wrote, in one write. If that fails, the file is put back as it was.
pub fn add_to_pvd(file: &File, entry: (f64, String)) -> io::Result<()> {
    let length = file.metadata()?.len();
    let end = length.saturating_sub(PVD_END.len() as u64);
    file.write_all_at((pvd_entry(entry) + PVD_END).as_bytes(), end).inspect_err(|_| {
        file.set_len(length).and_then(|()| file.write_all_at(PVD_END.as_bytes(), end)).ok();
    })
}

fn pvd_entry((time, name): (f64, String)) -> String {
    let name = name.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    format!("    <DataSet {TIME_ATTRIBUTE}{time}\" file=\"{name}\"/>\n")
}

/// The times and the files' names in what [`write_pvd`] wrote.
pub fn entries_of_pvd(text: &str) -> impl Iterator<Item = (f64, &str)> {
    text.split(TIME_ATTRIBUTE).skip(1).filter_map(|rest| {
        let name = rest.split_once("file=\"")?.1.split('"').next()?;
        Some((rest.split('"').next()?.parse().ok()?, name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_origin_is_a_corner_and_x_is_the_last_axis() {
        let steps = [[0.0, -20.0, 0.0], [30.0, 0.0, 0.0], [0.0, 0.0, 5.0]];
        let raster = Geometry { origin: [1015.0, 4990.0, 0.0], steps, ..Geometry::of_spacing(&[]) };
        let expected = r#"Origin="1000 5000 0" Spacing="30 20 5" Direction="1 0 0 0 -1 0 0 0 1""#;
        assert_eq!(placement(Some(&raster), 2), expected);
        let expected = r#"Origin="1000 5000 -2.5" Spacing="5 30 20" Direction="0 1 0 0 0 -1 1 0 0""#;
        assert_eq!(placement(Some(&raster), 3), expected);
    }
}
