// An Irrlicht game that renders its own views and answers rays, so that its own look is what gets scored. It writes
// irrlicht-1.png and onward.
//
//     c++ irrlicht.cpp $(pkg-config --cflags --libs belvedere) -lIrrlicht -o irrlicht && xvfb-run ./irrlicht [MODEL]
#include <belvedere.h>
#include <irrlicht/irrlicht.h>

#include <cstdio>
#include <cstdlib>
#include <string>

using namespace irr;
using core::vector3df;

static void check(BvStatus status) {
    if (status == BV_OK) return;
    std::fprintf(stderr, "%s\n", bv_message());
    std::exit(1);
}

// Irrlicht is left-handed, so Z is negated in both directions.
static vector3df to_engine(const double *v) { return vector3df(v[0], v[1], -v[2]); }

static void from_engine(vector3df v, double *out) { out[0] = v.X, out[1] = v.Y, out[2] = -v.Z; }

struct Game {
    IrrlichtDevice *device = createDevice(video::EDT_OPENGL, core::dimension2du(480, 270));
    scene::ISceneManager *world = nullptr;
    scene::IMetaTriangleSelector *colliders = nullptr;
    video::ITexture *target = nullptr;

    void add_box(vector3df base, vector3df size, video::SColor color) {
        auto *box = world->addCubeSceneNode(1, nullptr, -1, base + vector3df(0, size.Y / 2, 0), vector3df(), size);
        video::SMaterial &material = box->getMaterial(0);
        material.ColorMaterial = video::ECM_NONE;
        material.AmbientColor = material.DiffuseColor = color;
        material.NormalizeNormals = true;
        box->updateAbsolutePosition();
        auto *triangles = world->createTriangleSelector(box->getMesh(), box);
        colliders->addTriangleSelector(triangles);
        triangles->drop();
    }

    void load_level() {
        world = device->getSceneManager();
        target = device->getVideoDriver()->addRenderTargetTexture({480, 270}, "view", video::ECF_A8R8G8B8);
        colliders = world->createMetaTriangleSelector();
        world->addCameraSceneNode()->setNearValue(0.5f);
        world->setAmbientLight(video::SColorf(0.45f, 0.45f, 0.5f));
        world->addLightSceneNode(nullptr, vector3df(60, 90, -30), video::SColorf(0.8f, 0.75f, 0.6f), 110);
        add_box({0, -1, 0}, {36, 1, 36}, 0xff5a8f3c);
        const u32 paints[] = {0xffc9503a, 0xffe3cf9a, 0xff4a78b5, 0xff8a8f96};
        for (int i = 0; i < 25; i += i == 11 ? 2 : 1) {
            add_box(vector3df(i % 5 - 2, 0, i / 5 - 2) * 7, vector3df(2 + i % 3, 2 + i * 5 % 7, 3), paints[i % 4]);
        }
    }

    // The caller drops the image.
    video::IImage *draw(const BvCamera &view) {
        scene::ICameraSceneNode *camera = world->getActiveCamera();
        camera->setPosition(to_engine(view.position));
        camera->setTarget(to_engine(view.target));
        camera->setUpVector(to_engine(view.up));
        camera->setFOV(view.fov * core::DEGTORAD);
        video::IVideoDriver *driver = device->getVideoDriver();
        driver->beginScene();
        driver->setRenderTarget(target, true, true, 0xff9cc4ee);
        world->drawAll();
        driver->setRenderTarget(nullptr);
        driver->endScene();
        return driver->createImage(target, {0, 0}, target->getSize());
    }
};

static int32_t cast(void *user, const BvRay *ray, BvHit *hit) {
    const Game &game = *static_cast<Game *>(user);
    vector3df from = to_engine(ray->origin), point;
    core::triangle3df triangle;
    scene::ISceneNode *node;
    core::line3df line(from, from + to_engine(ray->direction) * ray->reach);
    if (!game.world->getSceneCollisionManager()->getCollisionPoint(line, game.colliders, point, triangle, node)) return 0;
    hit->distance = point.getDistanceFrom(from);
    from_engine(triangle.getNormal(), hit->normal);
    return 1;
}

int main(int argc, char **argv) {
    Game game;
    if (!game.device) return 1;
    game.load_level();

    BvContextDesc context_desc{};
    context_desc.size = sizeof context_desc;
    context_desc.flags = BV_CONTEXT_NO_VULKAN;
    BvContext *context;
    check(bv_context_create(&context_desc, &context));
    BvScorerDesc scorer_desc{};
    scorer_desc.size = sizeof scorer_desc;
    scorer_desc.model = argc > 1 ? argv[1] : nullptr;
    scorer_desc.flags = BV_SCORER_DOWNLOAD;
    BvScorer *scorer;
    check(bv_scorer_create(context, &scorer_desc, &scorer));

    BvStageDesc stage{};
    stage.size = sizeof stage;
    stage.bounds = {{-18, -1, -18}, {18, 8, 18}};
    stage.mode = BV_MODE_WORLD;
    stage.cast = cast;
    stage.ray_user = &game;
    BvJobDesc job_desc{};
    job_desc.size = sizeof job_desc;
    job_desc.count = 2, job_desc.budget = 48, job_desc.width = 480, job_desc.height = 270;
    BvJob *job;
    check(bv_job_direct(&stage, scorer, &job_desc, &job));

    for (int32_t done = 0; !done && game.device->run();) {
        check(bv_job_step(job, 0.004, &done));
        // One extra view a frame.
        BvRequest request;
        uint32_t count;
        check(bv_job_ask(job, &request, 1, &count));
        if (count == 0) continue;
        video::IImage *picture = game.draw(request.camera);
        BvImage image{sizeof image, picture->lock(), 480, 270, picture->getPitch(), BV_FORMAT_BGRA8, 0};
        check(bv_job_tell(job, request.id, &image));
        picture->drop();
    }

    for (uint32_t i = 0; i < bv_job_shot_count(job); i++) {
        BvShot shot{};
        shot.size = sizeof shot;
        check(bv_job_shot(job, i, &shot));
        std::string path = "irrlicht-" + std::to_string(i + 1) + ".png";
        video::IImage *picture = game.draw(shot.camera);
        if (!game.device->getVideoDriver()->writeImageToFile(picture, path.c_str())) return 1;
        picture->drop();
        std::printf("%s scored %.2f\n", path.c_str(), shot.score);
    }

    bv_job_destroy(job);
    bv_scorer_destroy(scorer);
    bv_context_destroy(context);
    game.colliders->drop();
    game.device->drop();
}
