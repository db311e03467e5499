//! A MaterialX document as a text layer, with its materials where USD's own reader puts them.

use std::fmt::Write;

use crate::Error;
use crate::load::formats::xml::{Document, Element, numbers, unescaped};

const MATERIALS: &str = "/MaterialX/Materials";
/// A reference takes only what lies below its target along, so the nodes lie among the materials.
const NODES: &str = "MaterialXNodes";

pub fn to_layer(xml: &str) -> Result<String, Error> {
    let document = Document::parse(xml)?;
    let root = document.root();
    let (materials, nodes): (Vec<_>, Vec<_>) = root.children().partition(|node| node.name() == "surfacematerial");
    let scope = format!("{MATERIALS}/{NODES}");
    let mut text =
        String::from("#usda 1.0\n(\ndefaultPrim = \"MaterialX\"\n)\ndef \"MaterialX\"\n{\ndef \"Materials\"\n{\n");
    for material in materials {
        let surface = material.children_named("input").find(|input| input.attribute("name") == Some("surfaceshader"));
        let connection = surface.and_then(|input| connection(input, &scope));
        let output =
            connection.map(|source| format!("token outputs:mtlx:surface.connect = <{source}>")).unwrap_or_default();
        let _ = writeln!(text, "def Material \"{}\"\n{{\n{output}\n}}", identifier(material, "name"));
    }
    let _ = writeln!(text, "def NodeGraph \"{NODES}\"\n{{");
    for node in nodes.into_iter().filter(|node| node.attribute("name").is_some()) {
        write_node(&mut text, node, &scope);
    }
    Ok(text + "}\n}\n}\n")
}

/// An `attribute`'s value as a name that USD allows.
fn identifier(element: Element, attribute: &str) -> String {
    let name = element.attribute(attribute).unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("_{name}") }
}

/// The path of the attribute that feeds a `port` of a node in this `scope`.
fn connection(port: Element, scope: &str) -> Option<String> {
    let output = port.attribute("output").map_or("out".into(), |_| identifier(port, "output"));
    let named = |attribute: &str| port.attribute(attribute).map(|_| identifier(port, attribute));
    let graph = || Some(format!("{MATERIALS}/{NODES}/{}.outputs:{output}", named("nodegraph")?));
    let interface = || Some(format!("{scope}.inputs:{}", named("interfacename")?));
    named("nodename").map(|node| format!("{scope}/{node}.outputs:{output}")).or_else(graph).or_else(interface)
}

fn write_node(text: &mut String, node: Element, scope: &str) {
    let is_graph = node.name() == "nodegraph" && scope.ends_with(NODES);
    let name = identifier(node, "name");
    let scope = if is_graph { &format!("{scope}/{name}") } else { scope };
    let _ = writeln!(text, "def {} \"{name}\"\n{{", if is_graph { "NodeGraph" } else { "Shader" });
    for child in node.children() {
        let attribute = format!("{}s:{}", child.name(), identifier(child, "name"));
        let value = child.attribute("value").unwrap_or_default();
        let numbers: Vec<f64> = value.split(',').flat_map(numbers).filter(|number| number.is_finite()).collect();
        let _ = match (child.name(), connection(child, scope), &numbers[..]) {
            ("input" | "output", Some(source), _) => writeln!(text, "token {attribute}.connect = <{source}>"),
            ("input", ..) if child.attribute("type") == Some("filename") => {
                writeln!(text, "asset {attribute} = @{}@", unescaped(value).replace(['@', '\n'], "_"))
            }
            ("input", _, [number]) => writeln!(text, "double {attribute} = {number:?}"),
            ("input", _, [x, y, z, ..]) => writeln!(text, "double3 {attribute} = ({x:?}, {y:?}, {z:?})"),
            _ => continue,
        };
    }
    for inner in node.children().filter(|child| is_graph && !matches!(child.name(), "input" | "output")) {
        write_node(text, inner, scope);
    }
    *text += "}\n";
}
