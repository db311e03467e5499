//! A STEP file's assemblies. Each representation of a shape becomes a node, which other representations place.

use std::collections::{BTreeMap, HashMap, HashSet};

use glam::{DAffine3, DVec3};

use super::exchange::{Entity, Exchange, Value};

/// A file that states no unit is in millimetres.
const DEFAULT_METRES: f64 = 0.001;
/// Units that are defined by other units.
const MAX_CONVERSIONS: usize = 4;

pub struct Representation<'a> {
    /// That of its product, if it is a product's own.
    pub name: String,
    pub items: Vec<Entity<'a>>,
    /// In one unit of its lengths, and of its angles.
    pub metres: f64,
    pub radians: f64,
    /// The ids of the representations in it, each with its transform in metres.
    pub children: Vec<(u64, DAffine3)>,
}

pub struct Products<'a> {
    pub representations: BTreeMap<u64, Representation<'a>>,
    /// Those that no other places.
    pub tops: Vec<u64>,
}

impl<'a> Products<'a> {
    pub fn read(exchange: &Exchange<'a>) -> Self {
        let mut units = HashMap::new();
        let mut representations = BTreeMap::new();
        for entity in exchange.all("SHAPE_REPRESENTATION") {
            let [_, items, context, ..] = entity.fields("REPRESENTATION", 0) else { continue };
            let (metres, radians) = *units.entry(context.id()).or_insert_with(|| context_units(exchange, context));
            let items = items.list().iter().filter_map(|item| exchange.get(item)).collect();
            representations.insert(
                entity.id,
                Representation { name: String::new(), items, metres, radians, children: Vec::new() },
            );
        }
        let mut products = Self { representations, tops: Vec::new() };
        let owners = products.name_products(exchange);
        products.add_relationships(exchange, &owners);
        products.add_mapped_items(exchange);

        let placed: HashSet<u64> =
            products.representations.values().flat_map(|parent| &parent.children).map(|child| child.0).collect();
        products.tops = products.representations.keys().copied().filter(|id| !placed.contains(id)).collect();
        products.drop_repeated_items(|id| owners.contains_key(&id) || placed.contains(&id));
        products
    }

    /// Creo and others list a body again in a representation that belongs to no product, to give it properties.
    fn drop_repeated_items(&mut self, is_in_product: impl Fn(u64) -> bool) {
        let in_products = self.representations.iter().filter(|(id, _)| is_in_product(**id));
        let mut known: HashSet<u64> =
            in_products.flat_map(|(_, representation)| &representation.items).map(|item| item.id).collect();
        for (_, representation) in self.representations.iter_mut().filter(|(id, _)| !is_in_product(**id)) {
            representation.items.retain(|item| known.insert(item.id));
        }
    }

    /// Returns the product definition of each representation that is one's own.
    fn name_products(&mut self, exchange: &Exchange) -> HashMap<u64, u64> {
        let mut owners = HashMap::new();
        for link in exchange.all("SHAPE_DEFINITION_REPRESENTATION") {
            let third = |entity: Entity| exchange.get(entity.field(2));
            let definition = exchange
                .get(link.field(0))
                .and_then(third)
                .filter(|owner| owner.kind().starts_with("PRODUCT_DEFINITION"));
            let Some((id, definition)) = link.field(1).id().zip(definition) else { continue };
            owners.insert(id, definition.id);
            if let Some((representation, product)) =
                self.representations.get_mut(&id).zip(third(definition).and_then(third))
            {
                let name = [1, 0].map(|field| product.field(field).text()).into_iter().find(|name| !name.is_empty());
                representation.name = String::from_utf8_lossy(name.unwrap_or_default()).into();
            }
        }
        owners
    }

    /// A relationship places a part in an assembly, or with no transform, gives a product its geometry. Exporters name the
    /// two sides in either order.
    fn add_relationships(&mut self, exchange: &Exchange, owners: &HashMap<u64, u64>) {
        let assembly_of = |context: Entity| {
            let usage = exchange.get(exchange.get(context.field(1))?.field(2))?;
            Some((context.field(0).id()?, usage.fields("PRODUCT_DEFINITION_RELATIONSHIP", 0).get(3)?.id()?))
        };
        let assemblies: HashMap<u64, u64> =
            exchange.all("CONTEXT_DEPENDENT_SHAPE_REPRESENTATION").filter_map(assembly_of).collect();
        let mut joined = HashSet::new();
        for relationship in exchange.all("SHAPE_REPRESENTATION_RELATIONSHIP") {
            let [_, _, Value::Reference(first), Value::Reference(second), ..] =
                *relationship.fields("REPRESENTATION_RELATIONSHIP", 0)
            else {
                continue;
            };
            if !(self.representations.contains_key(&first) && self.representations.contains_key(&second))
                || first == second
            {
                continue;
            }
            let transformation = relationship.fields("REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION", 4).first();
            let transformation = transformation.and_then(|reference| exchange.get(reference));
            let frame = |id: u64, field: usize| {
                self.frame(exchange, id, transformation.as_ref().map_or(&Value::Unset, |items| items.field(field)))
            };
            let first_in_second = frame(second, 3) * frame(first, 2).inverse();

            let first_is_parent = match transformation {
                Some(_) => owners.get(&first).is_some_and(|owner| assemblies.get(&relationship.id) == Some(owner)),
                None if !joined.insert((first.min(second), first.max(second))) => continue,
                None => owners.contains_key(&first) || !owners.contains_key(&second),
            };
            let (parent, child) = if first_is_parent {
                (first, (second, first_in_second.inverse()))
            } else {
                (second, (first, first_in_second))
            };
            self.representations.entry(parent).and_modify(|parent| parent.children.push(child));
        }
    }

    fn add_mapped_items(&mut self, exchange: &Exchange) {
        let mut placements = Vec::new();
        for (&parent, representation) in &self.representations {
            for item in representation.items.iter().filter(|item| item.kind() == "MAPPED_ITEM") {
                let Some(map) = exchange.get(item.field(1)) else { continue };
                let Some(child) = map.field(1).id().filter(|child| self.representations.contains_key(child)) else {
                    continue;
                };
                placements.push((
                    parent,
                    child,
                    self.frame(exchange, parent, item.field(2)) * self.frame(exchange, child, map.field(0)).inverse(),
                ));
            }
        }
        for (parent, child, transform) in placements {
            self.representations.entry(parent).and_modify(|parent| parent.children.push((child, transform)));
        }
    }

    /// A `placement` in a representation, in metres.
    fn frame(&self, exchange: &Exchange, representation: u64, placement: &Value) -> DAffine3 {
        let frame = exchange.frame(placement).unwrap_or_default();
        DAffine3 { translation: frame.translation * self.representations[&representation].metres, ..frame }
    }
}

impl Representation<'_> {
    pub fn scale(&self) -> DAffine3 {
        DAffine3::from_scale(DVec3::splat(self.metres))
    }
}

/// The metres in its unit of length, and the radians in its unit of angle.
fn context_units(exchange: &Exchange, context: &Value) -> (f64, f64) {
    let context = exchange.get(context);
    let units =
        context.iter().flat_map(|context| context.fields("GLOBAL_UNIT_ASSIGNED_CONTEXT", 2)).flat_map(Value::list);
    let units: Vec<Entity> = units.filter_map(|unit| exchange.get(unit)).collect();
    let size = |kind: &str| {
        size_of_unit(exchange, units.iter().find(|unit| unit.is(kind))?, MAX_CONVERSIONS)
            .filter(|size| size.is_normal())
    };
    (size("LENGTH_UNIT").unwrap_or(DEFAULT_METRES), size("PLANE_ANGLE_UNIT").unwrap_or(1.0))
}

/// In the SI's unit.
fn size_of_unit(exchange: &Exchange, unit: &Entity, conversions: usize) -> Option<f64> {
    if let [_, measure, ..] = unit.fields("CONVERSION_BASED_UNIT", 1) {
        let measure = exchange.get(measure)?;
        let [amount, base, ..] = measure.fields("MEASURE_WITH_UNIT", 0) else { return None };
        return Some(amount.number()? * size_of_unit(exchange, &exchange.get(base)?, conversions.checked_sub(1)?)?);
    }
    Some(match unit.fields("SI_UNIT", 1).first()?.text() {
        b"KILO" => 1e3,
        b"DECI" => 0.1,
        b"CENTI" => 0.01,
        b"MILLI" => 1e-3,
        b"MICRO" => 1e-6,
        _ => 1.0,
    })
}
