// A mock of NVRTC that builds the real kernel source for the CPU, with this folder's device.cuh.
// Its "machine code" is the path of a shared library. COMPILER, SOURCES and OUTPUT are defined by build.rs.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>

#include "stand_in.h"

struct Program {
    std::string folder, library;
};

static std::string correct, planted;

extern "C" {

// From now on, `from` is compiled as `to`.
void stand_in_plant(const char* from, const char* to) { correct = from, planted = to; }

int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, 0; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int count, const char* const* headers,
                       const char* const* names) {
    static int programs;
    const std::string folder = OUTPUT "/program" + std::to_string(getpid()) + "-" + std::to_string(++programs) + "/";
    std::filesystem::create_directories(folder);
    std::ofstream(folder + "main.cpp") << source;
    for (int i = 0; i < count; ++i) {
        std::string text = headers[i];
        if (const size_t at = text.find(correct); at != text.npos) text.replace(at, correct.size(), planted);
        if (strcmp(names[i], "device.cuh") != 0) std::ofstream(folder + names[i]) << text;
    }
    return *program = new Program{folder, folder + "kernels.so"}, 0;
}

// The compiler's messages go to standard error, so the log stays empty.
int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
    constexpr int COMPILATION_FAILED = 6;
    note_compilation("kernels");
    std::string command = COMPILER " -I'" SOURCES "' '" + program->folder + "main.cpp' -o '" + program->library + "'";
    for (int i = 0; i < count; ++i) {
        if (strncmp(options[i], "-D", 2) == 0) command += std::string(" ") + options[i];
        if (strcmp(options[i], "-DFP8=1") == 0 && capability() < 89) return COMPILATION_FAILED;
    }
    return std::system(command.c_str()) == 0 ? 0 : COMPILATION_FAILED;
}

int nvrtcGetProgramLogSize(Program*, size_t* size) { return *size = 1, 0; }
int nvrtcGetProgramLog(Program*, char* log) { return *log = 0, 0; }
int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->library.size() + 1, 0; }
int nvrtcGetCUBIN(Program* program, char* code) { return strcpy(code, program->library.c_str()), 0; }
int nvrtcDestroyProgram(Program** program) { return delete *program, *program = nullptr, 0; }
}
