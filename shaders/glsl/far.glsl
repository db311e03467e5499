// What the two shaders of the far layer share.
#include "records.glsl"

layout(push_constant) uniform FarConstants {
    ViewRecord view;
    float focal;
    float radius;
    float near;
    uint layer;
} far;
