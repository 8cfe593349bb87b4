#include "app/options.h"
#include "app/values.h"
#include <stdlib.h>
#include <string.h>

enum {
    KEY_MEMORY = 0x1000,
    KEY_SCRATCH,
    KEY_DRY_RUN,
    KEY_NODES,
    KEY_REPORT,
    KEY_POINTS,
    KEY_FACES,
    KEY_RECENTER,
    KEY_FLATTEN,
    KEY_CHECKPOINT,
    KEY_UP,
    KEY_NORMALS,
    KEY_UNLIT,
    KEY_COMPRESS,
    KEY_ENCODING,
    KEY_IMAGE_FORMAT
};
enum { MOST_JOBS = 4096, MOST_NODES = 100000 };

/* Each option, with the bit of command.shared_options that offers it; 0 for always. */
static const struct {
    unsigned group;
    struct argp_option option;
} shared[] = {
    {OPTIONS_DATASETS,
     {"An input", 0, NULL, OPTION_DOC | OPTION_NO_USAGE,
      "A mesh file, a folder of them, a tileset.json, or @LIST with a path on each line", 0}},
    {OPTIONS_JOB,
     {"memory", KEY_MEMORY, "SIZE", 0, "Use at most this much memory over all ranks, such as 512M or 8G", 0}},
    {OPTIONS_JOB, {"scratch", KEY_SCRATCH, "DIR", 0, "Keep what does not fit in memory in this folder", 0}},
    {OPTIONS_JOB,
     {"jobs", 'j', "N", 0, "Without a launcher, use N threads (default: one a core for a large job)", 0}},
    {OPTIONS_DATASETS,
     {"dry-run", KEY_DRY_RUN, NULL, 0, "Only plan the job: whether it fits, its output and time", 0}},
    {OPTIONS_DATASETS,
     {"nodes", KEY_NODES, "N", 0, "With --dry-run, plan for N nodes of --jobs ranks each", 0}},
    {OPTIONS_CHECKPOINT,
     {"checkpoint", KEY_CHECKPOINT, "DIR", 0, "Save progress in this folder, and resume from it", 0}},
    {OPTIONS_REPORT, {"report", KEY_REPORT, "FILE.json", 0, "Write counts, times and peak memory", 0}},
    {OPTIONS_DATASETS, {"points", KEY_POINTS, "PATH", 0, "The positions' dataset in a foreign HDF5 file", 0}},
    {OPTIONS_DATASETS, {"faces", KEY_FACES, "PATH", 0, "The faces' dataset in a foreign HDF5 file", 0}},
    {OPTIONS_RECENTER,
     {"recenter", KEY_RECENTER, NULL, 0, "Move the mesh to the origin, and print the offset", 0}},
    {OPTIONS_FLATTEN,
     {"flatten", KEY_FLATTEN, NULL, 0, "Make one mesh of a glTF scene in a glTF output too", 0}},
    {OPTIONS_WRITING | OPTIONS_LOOKS,
     {"up", KEY_UP, "AXIS", 0, "Turn glTF to Y up from x, y, z, -x, -y or -z", 0}},
    {OPTIONS_WRITING | OPTIONS_LOOKS,
     {"normals", KEY_NORMALS, "smooth|none", 0, "Make normals that keep creases, or write none", 0}},
    {OPTIONS_WRITING | OPTIONS_LOOKS,
     {"unlit", KEY_UNLIT, NULL, 0, "Show colours without lighting, as suits photographs", 0}},
    {OPTIONS_WRITING,
     {"compress", KEY_COMPRESS, "CODEC", 0, "meshopt or draco for glTF; zlib or lz4 for VTK", 0}},
    {OPTIONS_WRITING,
     {"encoding", KEY_ENCODING, "FORM", 0, "Of VTK's arrays: raw (the default), base64, inline or ascii", 0}},
    {OPTIONS_WRITING | OPTIONS_IMAGES,
     {"image-format", KEY_IMAGE_FORMAT, "jpeg|png|webp", 0, "Write images in this format", 0}},
    {0, {"quiet", 'q', NULL, 0, "Print no progress and no summary", 0}},
};

enum { SHARED_COUNT = sizeof shared / sizeof *shared };
_Static_assert((int)SHARED_COUNT <= (int)MOST_SHARED_OPTIONS, "a command may offer them all");

static void take_paths(session *session, struct argp_state *state, char **paths, size_t count)
{
    const command *command = session->command;
    if (count < command->least_inputs + command->writes)
        argp_error(state, "too few arguments: expected %s", command->parser.args_doc);
    const size_t input_count = count - command->writes;
    if (command->most_inputs && input_count > command->most_inputs)
        argp_error(state, "too many arguments: expected %s", command->parser.args_doc);
    session->files.inputs = (const char *const *)paths;
    session->files.input_count = input_count;
    session->files.output = command->writes ? paths[input_count] : NULL;
}

whittle_up parse_up(struct argp_state *state, const char *text)
{
    static const char *const axes[] = {"x", "y", "z", "-x", "-y", "-z", NULL};
    return (whittle_up)(1 + parse_choice(state, "--up", text, axes));
}

/* The choices are in the order of their enums, after the default. */
static error_t parse_writing(int key, const char *text, struct argp_state *state, whittle_files *files)
{
    static const char *const normals[] = {"smooth", "none", NULL};
    static const char *const codecs[] = {"meshopt", "draco", "zlib", "lz4", NULL};
    static const char *const encodings[] = {"raw", "base64", "inline", "ascii", NULL};
    static const char *const images[] = {"jpeg", "png", "webp", NULL};
    switch (key) {
    case KEY_UP:
        files->up = parse_up(state, text);
        return 0;
    case KEY_NORMALS:
        files->normals = (whittle_normals)(1 + parse_choice(state, "--normals", text, normals));
        return 0;
    case KEY_FLATTEN:
        files->flatten = true;
        return 0;
    case KEY_UNLIT:
        files->unlit = true;
        return 0;
    case KEY_COMPRESS:
        files->compression = (whittle_compression)(1 + parse_choice(state, "--compress", text, codecs));
        return 0;
    case KEY_ENCODING:
        files->encoding = (whittle_encoding)parse_choice(state, "--encoding", text, encodings);
        return 0;
    case KEY_IMAGE_FORMAT:
        files->image_format = (whittle_image_format)(1 + parse_choice(state, "--image-format", text, images));
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_shared(int key, char *text, struct argp_state *state)
{
    session *session = state->input;
    switch (key) {
    case KEY_MEMORY:
        session->job.memory = parse_size(state, "--memory", text);
        return 0;
    case KEY_SCRATCH:
        session->job.scratch = text;
        return 0;
    case KEY_CHECKPOINT:
        session->job.checkpoint = text;
        return 0;
    case KEY_DRY_RUN:
        session->dry_run = true;
        return 0;
    case KEY_NODES:
        session->plan.nodes = (int)parse_integer(state, "--nodes", text, 1, MOST_NODES);
        return 0;
    case ARGP_KEY_END:
        if (session->plan.nodes && !session->dry_run)
            argp_error(state, "--nodes is for --dry-run; to use several nodes, start whittle with mpirun");
        return 0;
    case 'j':
        session->job.threads = (int)parse_integer(state, "--jobs", text, 1, MOST_JOBS);
        return 0;
    case KEY_REPORT:
        session->report_path = text;
        return 0;
    case KEY_POINTS:
        session->files.points_dataset = text;
        return 0;
    case KEY_FACES:
        session->files.faces_dataset = text;
        return 0;
    case KEY_RECENTER:
        session->files.recenter = true;
        return 0;
    case 'q':
        session->quiet = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        take_paths(session, state, state->argv + state->next, (size_t)(state->argc - state->next));
        return 0;
    default:
        return parse_writing(key, text, state, &session->files);
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is argp's */
static error_t hand_out_inputs(int key, char *text, struct argp_state *state)
{
    (void)text;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    const command_parser *parser = state->input;
    state->child_inputs[0] = parser->arguments;
    state->child_inputs[1] = parser->session;
    return 0;
}

void command_parser_open(command_parser *parser, session *session, void *arguments)
{
    const command *command = session->command;
    *parser = (command_parser){{.parser = hand_out_inputs, .children = parser->children},
                               {.options = parser->offered, .parser = parse_shared},
                               {{&command->parser, 0, NULL, 1}, {&parser->shared, 0, "", 2}},
                               .session = session,
                               .arguments = arguments};
    for (size_t i = 0, count = 0; i < SHARED_COUNT; i++)
        if (!shared[i].group || shared[i].group & command->shared_options)
            parser->offered[count++] = shared[i].option;
}

void options_parse_once(const struct argp *parser, int rank, int argc, char **argv, unsigned flags,
                        void *input)
{
    FILE *const errors = stderr;
    if (rank != 0)
        stderr = stdout; /* which leads nowhere */
    argp_err_exit_status = EXIT_USAGE;
    if (argp_parse(parser, argc, argv, flags, NULL, input) != 0)
        exit(EXIT_USAGE);
    stderr = errors;
}

void options_parse(session *session, void *arguments)
{
    command_parser parser;
    command_parser_open(&parser, session, arguments);

    static char name[64]; /* argp's messages start with the first word */
    snprintf(name, sizeof name, "whittle %s", session->command->name);
    session->argv[1] = name;
    options_parse_once(&parser.root, session->rank, session->argc - 1, session->argv + 1, 0, &parser);
}
