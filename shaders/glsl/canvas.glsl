// What a back end draws and post-processing reads, with a layer for each view. Descriptor set 1.

// Radiance that is yet to be exposed, and the coverage of all surfaces. Both targets are premultiplied.
layout(set = 1, binding = 0, rgba16f) uniform image2DArray lit_image;
// Colour that is shown as it is, and the opaque surface's depth: negative for a back face, zero for none.
layout(set = 1, binding = 1, rgba16f) uniform image2DArray unlit_image;
layout(set = 1, binding = 2) readonly buffer Views { ViewRecord views[]; };
