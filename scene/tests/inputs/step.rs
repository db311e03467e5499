//! STEP. Each kind of surface is compared with its exact area and volume.

use std::f64::consts::{PI, SQRT_2};

use crate::common::*;

/// A file in metres. Everything round has the Z axis.
#[derive(Default)]
pub struct Step(Vec<String>);

impl Step {
    fn add(&mut self, entity: impl Into<String>) -> String {
        self.0.push(entity.into());
        format!("#{}", self.0.len())
    }

    fn point(&mut self, [x, y, z]: [f64; 3]) -> String {
        self.add(format!("CARTESIAN_POINT('it''s; /* a point',({x:?},{y:?},{z:?}))"))
    }

    fn frame(&mut self, origin: [f64; 3]) -> String {
        let origin = self.point(origin);
        self.add(format!("AXIS2_PLACEMENT_3D('',{origin},$,$)"))
    }

    fn vertex(&mut self, point: [f64; 3]) -> String {
        let point = self.point(point);
        self.add(format!("VERTEX_POINT('',{point})"))
    }

    fn edge(&mut self, from: [f64; 3], to: [f64; 3], curve: &str) -> String {
        let [from, to] = [from, to].map(|point| self.vertex(point));
        self.add(format!("EDGE_CURVE('',{from},{to},{curve},.T.)"))
    }

    fn circle(&mut self, radius: f64, height: f64) -> String {
        let frame = self.frame([0.0, 0.0, height]);
        let circle = self.add(format!("CIRCLE('',{frame},{radius:?})"));
        self.edge([radius, 0.0, height], [radius, 0.0, height], &circle)
    }

    /// Each loop is edges, and whether each runs forward.
    fn face(&mut self, surface: &str, faces_out: bool, loops: &[&[(&str, bool)]]) -> String {
        let flag = |flag: bool| if flag { ".T." } else { ".F." };
        let bound = |edges: &&[(&str, bool)]| {
            let edges = Vec::from_iter(
                edges.iter().map(|(edge, way)| self.add(format!("ORIENTED_EDGE('',*,*,{edge},{})", flag(*way)))),
            );
            let edges = self.add(format!("EDGE_LOOP('',({}))", edges.join(",")));
            self.add(format!("FACE_BOUND('',{edges},.T.)"))
        };
        let bounds = Vec::from_iter(loops.iter().map(bound)).join(",");
        self.add(format!("ADVANCED_FACE('',({bounds}),{surface},{})", flag(faces_out)))
    }

    fn surface(&mut self, kind: &str, height: f64, sizes: &str) -> String {
        let frame = self.frame([0.0, 0.0, height]);
        self.add(format!("{kind}('',{frame}{sizes})"))
    }

    fn disc(&mut self, rim: &str, height: f64, faces_up: bool) -> String {
        let plane = self.surface("PLANE", height, "");
        self.face(&plane, faces_up, &[&[(rim, faces_up)]])
    }

    /// In metres and degrees, or in `millimetres`.
    fn representation(&mut self, items: &str, millimetres: bool) -> String {
        let length = self
            .add(format!("(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT({},.METRE.))", if millimetres { ".MILLI." } else { "$" }));
        let radian = self.add("(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.))");
        let measure = self.add(format!("PLANE_ANGLE_MEASURE_WITH_UNIT(PLANE_ANGLE_MEASURE(0.0174532925),{radian})"));
        let angle = self.add(format!("(CONVERSION_BASED_UNIT('DEGREE',{measure})NAMED_UNIT(*)PLANE_ANGLE_UNIT())"));
        let context =
            self.add(format!("(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle})))"));
        self.add(format!("SHAPE_REPRESENTATION('',({items}),{context})"))
    }

    fn solid(&mut self, faces: &[String]) -> String {
        let shell = self.add(format!("CLOSED_SHELL('',({}))", faces.join(",")));
        self.add(format!("MANIFOLD_SOLID_BREP('',{shell})"))
    }

    fn paint(&mut self, item: &str, color: &str) {
        let mut style = self.add(color);
        for chain in [
            "FILL_AREA_STYLE_COLOUR('',@)",
            "FILL_AREA_STYLE('',(@))",
            "SURFACE_STYLE_FILL_AREA(@)",
            "SURFACE_SIDE_STYLE('',(@))",
            "SURFACE_STYLE_USAGE(.BOTH.,@)",
            "PRESENTATION_STYLE_ASSIGNMENT((@))",
        ] {
            style = self.add(chain.replace('@', &style));
        }
        self.add(format!("STYLED_ITEM('',({style}),{item})"));
    }

    fn text(&self) -> String {
        let data: String = (1..).zip(&self.0).map(|(id, entity)| format!("#{id} = {entity} /* #0; */ ;\n")).collect();
        format!("ISO-10303-21;\nHEADER;\nFILE_NAME('a');\nENDSEC;\nDATA;\n{data}ENDSEC;\nEND-ISO-10303-21;\n")
    }
}

/// A shape's faces, and their exact area and volume.
type Shape = (fn(&mut Step) -> Vec<String>, f64, f64);

/// A tube of radius 1 and height 2 on this `surface`, with a seam or without, and its two ends.
fn can(step: &mut Step, surface: &str, has_seam: bool) -> Vec<String> {
    let [bottom, top] = [0.0, 2.0].map(|height| step.circle(1.0, height));
    let seam = step.edge([1.0, 0.0, 0.0], [1.0, 0.0, 2.0], "$");
    let side = match has_seam {
        true => step.face(surface, true, &[&[(&bottom, true), (&seam, true), (&top, false), (&seam, false)]]),
        false => step.face(surface, true, &[&[(&bottom, true)], &[(&top, false)]]),
    };
    vec![side, step.disc(&bottom, 0.0, false), step.disc(&top, 2.0, true)]
}

fn cylinder(step: &mut Step) -> Vec<String> {
    let surface = step.surface("CYLINDRICAL_SURFACE", 0.0, ",1.");
    can(step, &surface, false)
}

fn spline_cylinder(step: &mut Step) -> Vec<String> {
    let square = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1], [1, 0]];
    let rows = square.map(|[x, y]| format!("({})", [0.0, 2.0].map(|z| step.point([x.into(), y.into(), z])).join(",")));
    let weights = Vec::from_iter((0..9).map(|i| format!("({0:?},{0:?})", if i % 2 == 0 { 1.0 } else { 1.0 / SQRT_2 })));
    let surface = step.add(format!(
        "(BOUNDED_SURFACE()B_SPLINE_SURFACE(2,1,({}),.UNSPECIFIED.,.T.,.F.,.F.)\
         B_SPLINE_SURFACE_WITH_KNOTS((3,2,2,2,3),(2,2),(0.,1.,2.,3.,4.),(0.,1.),.UNSPECIFIED.)RATIONAL_B_SPLINE_SURFACE(({})))",
        rows.join(","),
        weights.join(",")
    ));
    can(step, &surface, true)
}

/// The part of a unit sphere above or below the height 0.5, closed by a disc.
fn cut_sphere(step: &mut Step, is_above: bool) -> Vec<String> {
    let rim = step.circle(0.75_f64.sqrt(), 0.5);
    let sphere = step.surface("SPHERICAL_SURFACE", 0.0, ",1.");
    vec![step.face(&sphere, true, &[&[(&rim, is_above)]]), step.disc(&rim, 0.5, !is_above)]
}

fn cone(step: &mut Step) -> Vec<String> {
    let rim = step.circle(1.0, 1.0);
    let surface = step.surface("CONICAL_SURFACE", 1.0, ",1.,45.");
    vec![step.face(&surface, true, &[&[(&rim, false)]]), step.disc(&rim, 1.0, true)]
}

/// The upper half of a torus, on a flat ring.
fn half_torus(step: &mut Step) -> Vec<String> {
    let [outer, inner] = [3.0, 1.0].map(|radius| step.circle(radius, 0.0));
    let [torus, plane] =
        [("TOROIDAL_SURFACE", ",2.,1."), ("PLANE", "")].map(|(kind, sizes)| step.surface(kind, 0.0, sizes));
    vec![
        step.face(&torus, true, &[&[(&outer, true)], &[(&inner, false)]]),
        step.face(&plane, false, &[&[(&outer, false)], &[(&inner, true)]]),
    ]
}

fn swept(step: &mut Step, is_turned: bool) -> Vec<String> {
    let up = step.add("DIRECTION('',(0.,0.,1.))");
    let up = step.add(format!("VECTOR('',{up},7.)"));
    let start = step.point([1.0, 0.0, -30.0]);
    let frame = step.frame([0.0, 0.0, 5.0]);
    let surface = match is_turned {
        true => format!("SURFACE_OF_REVOLUTION('',{},{frame})", step.add(format!("LINE('',{start},{up})"))),
        false => format!("SURFACE_OF_LINEAR_EXTRUSION('',{},{up})", step.add(format!("CIRCLE('',{frame},1.)"))),
    };
    let surface = step.add(surface);
    can(step, &surface, is_turned)
}

const SHAPES: [Shape; 8] = [
    (cylinder, 6.0 * PI, 2.0 * PI),
    (spline_cylinder, 6.0 * PI, 2.0 * PI),
    (|step| swept(step, true), 6.0 * PI, 2.0 * PI),
    (|step| swept(step, false), 6.0 * PI, 2.0 * PI),
    (|step| cut_sphere(step, true), 1.75 * PI, 5.0 / 24.0 * PI),
    (|step| cut_sphere(step, false), 3.75 * PI, 27.0 / 24.0 * PI),
    (cone, (1.0 + SQRT_2) * PI, PI / 3.0),
    (half_torus, (4.0 * PI + 8.0) * PI, 2.0 * PI * PI),
];

pub fn every_shape() -> String {
    let mut step = Step::default();
    let faces = Vec::from_iter(SHAPES.iter().flat_map(|shape| shape.0(&mut step)));
    let solid = step.solid(&faces);
    step.representation(&solid, false);
    step.text()
}

#[test]
fn each_surface_has_its_area_and_faces_out() {
    for (index, (shape, exact_area, volume)) in SHAPES.into_iter().enumerate() {
        let mut step = Step::default();
        let solid = shape(&mut step);
        let solid = step.solid(&solid);
        step.representation(&solid, false);
        let scene = open_with(&[("a.step", step.text().as_bytes())], &y_up()).unwrap();
        println!("shape {index}");
        assert_eq!(codes(&scene), [""; 0]);
        assert_near(area(&scene), exact_area, 0.005);
        assert_near(faces(&scene).iter().map(|face| face.middle().dot(face.vector_area()) / 3.0).sum(), volume, 0.01);
    }
}

/// A red can in millimetres with a green top, placed twice in an assembly in metres.
pub fn assembly() -> String {
    let mut step = Step::default();
    let faces = cylinder(&mut step);
    let solid = step.solid(&faces);
    step.paint(&solid, "COLOUR_RGB('',1.,0.,0.)");
    step.paint(&faces[2], "DRAUGHTING_PRE_DEFINED_COLOUR('green')");
    let part = step.representation(&solid, true);
    // Some programs list a body once more, for its properties.
    step.representation(&solid, true);

    let [own, first, second] = [[0.0, 0.0, 2.0], [0.0; 3], [0.01, 0.0, 0.0]].map(|origin| step.frame(origin));
    let map = step.add(format!("REPRESENTATION_MAP({own},{part})"));
    let mapped = step.add(format!("MAPPED_ITEM('',{map},{first})"));
    let whole = step.representation(&mapped, false);
    let transformation = step.add(format!("ITEM_DEFINED_TRANSFORMATION('','',{own},{second})"));
    step.add(format!(
        "(REPRESENTATION_RELATIONSHIP('','',{part},{whole})REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION({transformation})\
         SHAPE_REPRESENTATION_RELATIONSHIP())"
    ));
    step.text()
}

#[test]
fn an_assembly_places_its_parts_in_their_units_and_colours() {
    for (name, file) in
        [("a.stp", assembly().into_bytes()), ("a.stpZ", gzipped(assembly().replace('\n', "\r").as_bytes()))]
    {
        let scene = open_with(&[(name, &file)], &y_up()).unwrap();
        assert_box(scene.subject(), [-0.001, -0.001, -0.002], [0.011, 0.001, 0.0]);
        assert_near(area_of(&scene, RED), 10e-6 * PI, 0.005);
        assert_near(area_of(&scene, GREEN), 2e-6 * PI, 0.005);
    }
}

#[test]
fn stored_triangles_are_drawn_and_what_is_lost_is_named() {
    let mut step = Step::default();
    let points = step.add("COORDINATES_LIST('',4,((0.,0.,0.),(1.,0.,0.),(0.,1.,0.),(1.,1.,0.)))");
    let face = step.add(format!("COMPLEX_TRIANGULATED_FACE('',{points},4,((0.,0.,1.)),$,(),((1,2,3,4)),())"));
    let solid = step.add(format!("TESSELLATED_SOLID('',({face}),$)"));
    step.representation(&solid, false);
    assert_eq!(area(&open(&[("a.step", step.text().as_bytes())])), 1.0);

    let mut step = Step::default();
    let rows = Vec::from_iter((0..3000).map(|x| format!("({x}.,0.,0.),({x}.,1.,0.)")));
    let shared = step.add(format!("COORDINATES_LIST('',6000,({}))", rows.join(",")));
    let face = |first: usize| {
        step.add(format!("TRIANGULATED_FACE('',{shared},3,(),$,({first},{},{}),((1,2,3)))", first + 2, first + 1))
    };
    let faces = Vec::from_iter((1..2000).step_by(2).map(face));
    let solid = step.add(format!("TESSELLATED_SOLID('',({}),$)", faces.join(",")));
    step.representation(&solid, false);
    assert_near(area(&open(&[("a.step", step.text().as_bytes())])), 500.0, 1e-6);

    let unknown = open_with(&[("a.step", assembly().replace("CYLINDRICAL", "MAGICAL").as_bytes())], &y_up()).unwrap();
    assert_eq!(codes(&unknown), ["missing-part"]);
    assert_refused("a.step", &assembly().as_bytes()[..900], "truncated");
}
