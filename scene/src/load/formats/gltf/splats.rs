//! KHR_gaussian_splatting: a primitive of points whose attributes make them Gaussian splats.

use glam::{Quat, Vec3};

use super::accessor::Accessors;
use super::schema::Primitive;
use crate::splats::color_of;
use crate::{Error, Splat, SplatData, limits, linear_to_srgb};

/// `None` for any other primitive.
pub fn read(accessors: &Accessors, primitive: &Primitive) -> Result<Option<SplatData>, Error> {
    let accessor = |name: &str| primitive.attributes.get(&format!("KHR_gaussian_splatting:{name}")).copied();
    let coefficient = |degree: usize, index: usize| accessor(&format!("SH_DEGREE_{degree}_COEF_{index}"));
    let required = [
        primitive.attributes.get("POSITION").copied(),
        accessor("SCALE"),
        accessor("ROTATION"),
        accessor("OPACITY"),
        coefficient(0, 0),
    ];
    let [Some(positions), Some(scales), Some(rotations), Some(opacities), Some(colors)] = required else {
        return Ok(None);
    };
    let count = accessors.get(positions)?.count;
    limits::SPLATS.check(count as u64)?;
    let vectors = |accessor: usize| accessors.floats_in::<3>(accessor, 0..count);
    let [positions, scales, colors] = [vectors(positions)?, vectors(scales)?, vectors(colors)?];
    let rotations = accessors.floats_in::<4>(rotations, 0..count)?;
    let opacities = accessors.floats_in::<1>(opacities, 0..count)?;

    let is_linear = primitive.extensions.splats["colorSpace"] == "lin_rec709_display";
    let splat = |index: usize| {
        let color = color_of((*colors.get(index)?).into());
        Some(Splat {
            position: (*positions.get(index)?).into(),
            scale: (*scales.get(index)?).into(),
            rotation: Quat::from_array(*rotations.get(index)?),
            color: if is_linear { color.map(linear_to_srgb) } else { color },
            opacity: opacities.get(index)?[0],
        })
    };
    let splats: Vec<Splat> = (0..count).map_while(splat).collect();

    let higher = (1..=3).flat_map(|degree| (0..=2 * degree).map(move |index| (degree, index)));
    let mut columns: Vec<_> =
        higher.map_while(|(degree, index)| coefficient(degree, index)).map(vectors).collect::<Result<_, _>>()?;
    columns.truncate(SplatData::coefficients_within(columns.len()));
    let row =
        |index: usize| columns.iter().map(move |column| column.get(index).map_or(Vec3::ZERO, |&value| value.into()));
    Ok(Some(SplatData { harmonics: (0..splats.len()).flat_map(row).collect(), splats, is_antialiased: false }))
}
