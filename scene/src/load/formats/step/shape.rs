//! STEP's surfaces, as functions of two parameters.

use std::f64::consts::FRAC_PI_2;

use glam::{DAffine3, DQuat, DVec2, DVec3};

use super::curve::Curve;
use super::exchange::{Exchange, Value};
use super::placement::in_frame;
use super::spline::SplineSurface;

/// Surfaces that only refer to another.
const MAX_WRAPPERS: usize = 4;

pub enum Shape {
    Plane(DAffine3),
    /// A cylinder or a cone: a line of radii and heights, turned round the frame's Z by u.
    Cone {
        frame: DAffine3,
        radius: f64,
        direction: DVec2,
    },
    /// A torus or a sphere: a circle, turned likewise. With a negative `major` radius, the spindle within a fat torus.
    Torus {
        frame: DAffine3,
        major: f64,
        minor: f64,
    },
    Revolution {
        profile: Curve,
        origin: DVec3,
        axis: DVec3,
    },
    Extrusion {
        profile: Curve,
        direction: DVec3,
    },
    Spline(SplineSurface),
    Offset {
        base: Box<Shape>,
        distance: f64,
    },
}

impl Shape {
    /// The surface of a face with these `boundary` points, in a file whose angles are in units of `radians`. Also returns
    /// whether the file's surface faces the other way.
    pub fn read(exchange: &Exchange, reference: &Value, boundary: &[DVec3], radians: f64) -> Option<(Self, bool)> {
        Self::read_within(exchange, reference, boundary, radians, MAX_WRAPPERS)
    }

    fn read_within(
        exchange: &Exchange,
        reference: &Value,
        boundary: &[DVec3],
        radians: f64,
        wrappers: usize,
    ) -> Option<(Self, bool)> {
        let entity = exchange.get(reference)?;
        let frame = || exchange.frame(entity.field(1));
        let number = |index: usize| entity.field(index).number();
        let base = || Self::read_within(exchange, entity.field(1), boundary, radians, wrappers.checked_sub(1)?);
        let shape = match entity.kind() {
            "PLANE" => Self::Plane(frame()?),
            "CYLINDRICAL_SURFACE" => Self::Cone { frame: frame()?, radius: number(2)?, direction: DVec2::Y },
            "CONICAL_SURFACE" => {
                let angle = Some(number(3)? * radians)
                    .filter(|angle| angle.abs() < FRAC_PI_2)
                    .unwrap_or(number(3)?.to_radians());
                let cone = |side: f64| {
                    Some(Self::Cone {
                        frame: frame()?,
                        radius: number(2)? * side,
                        direction: DVec2::new(angle.sin() * side, angle.cos()),
                    })
                };
                // The face may lie beyond the apex.
                better_fit([cone(1.0)?, cone(-1.0)?], boundary)
            }
            "SPHERICAL_SURFACE" => Self::Torus { frame: frame()?, major: 0.0, minor: number(2)?.abs() },
            "TOROIDAL_SURFACE" | "DEGENERATE_TOROIDAL_SURFACE" => {
                let torus = |side: f64| {
                    Some(Self::Torus { frame: frame()?, major: number(2)?.abs() * side, minor: number(3)?.abs() })
                };
                let shape = better_fit([torus(1.0)?, torus(-1.0)?], boundary);
                // Where the spindle is chosen by its flag, its normal points inward.
                return Some((shape, entity.field(4).is_false()));
            }
            "SURFACE_OF_REVOLUTION" => {
                let (profile, is_reversed) = Curve::read(exchange, entity.field(1))?;
                let axis = exchange.frame(entity.field(2))?;
                return Some((Self::Revolution { profile, origin: axis.translation, axis: axis.z_axis }, is_reversed));
            }
            "SURFACE_OF_LINEAR_EXTRUSION" => {
                let (profile, is_reversed) = Curve::read(exchange, entity.field(1))?;
                let direction = exchange.direction(exchange.get(entity.field(2))?.field(1))?;
                return Some((Self::Extrusion { profile, direction }, is_reversed));
            }
            "OFFSET_SURFACE" => {
                let (base, is_reversed) = base()?;
                let distance = number(2)? * if is_reversed { -1.0 } else { 1.0 };
                return Some((Self::Offset { base: base.into(), distance }, is_reversed));
            }
            "RECTANGULAR_TRIMMED_SURFACE" => return base(),
            _ => Self::Spline(SplineSurface::read(exchange, &entity)?),
        };
        Some((shape, false))
    }

    pub fn point(&self, uv: DVec2) -> DVec3 {
        let turned = |frame: &DAffine3, profile: DVec2| {
            frame.transform_point3((DVec2::from_angle(uv.x) * profile.x).extend(profile.y))
        };
        match self {
            Self::Plane(frame) => frame.transform_point3(uv.extend(0.0)),
            Self::Cone { frame, radius, direction } => turned(frame, DVec2::X * radius + direction * uv.y),
            Self::Torus { frame, major, minor } => turned(frame, DVec2::X * major + DVec2::from_angle(uv.y) * minor),
            Self::Revolution { profile, origin, axis } => {
                origin + DQuat::from_axis_angle(*axis, uv.x) * (profile.point(uv.y) - origin)
            }
            Self::Extrusion { profile, direction } => profile.point(uv.x) + direction * uv.y,
            Self::Spline(spline) => spline.point(uv.into()),
            Self::Offset { base, distance } => {
                const STEP: f64 = 1e-5;
                let [along_u, along_v] =
                    [DVec2::X, DVec2::Y].map(|axis| base.point(uv + axis * STEP) - base.point(uv - axis * STEP));
                base.point(uv) + along_u.cross(along_v).normalize_or_zero() * distance
            }
        }
    }

    /// The parameters of the nearest point, if a formula gives them.
    pub fn exact_parameters(&self, point: DVec3) -> Option<DVec2> {
        let unturned = |frame: &DAffine3, radius: f64| {
            let local = in_frame(frame, point);
            (local.truncate().to_angle(), DVec2::new(local.truncate().length() - radius, local.z))
        };
        match self {
            Self::Plane(frame) => Some(in_frame(frame, point).truncate()),
            Self::Cone { frame, radius, direction } => {
                let (angle, profile) = unturned(frame, *radius);
                Some(DVec2::new(angle, profile.dot(*direction)))
            }
            Self::Torus { frame, major, .. } => {
                let (angle, profile) = unturned(frame, *major);
                Some(DVec2::new(angle, profile.to_angle()))
            }
            _ => None,
        }
    }
}

/// The first of two `shapes`, unless the `boundary` lies much nearer to the second.
fn better_fit(shapes: [Shape; 2], boundary: &[DVec3]) -> Shape {
    let misfit = |shape: &Shape| -> f64 {
        boundary.iter().filter_map(|&point| Some(shape.point(shape.exact_parameters(point)?).distance(point))).sum()
    };
    let [first, second] = shapes;
    let extent: f64 = boundary.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
    if 2.0 * misfit(&second) + 1e-6 * extent < misfit(&first) { second } else { first }
}
