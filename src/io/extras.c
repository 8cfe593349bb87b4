#include "io/extras.h"

void extras_close(extras *extras)
{
    json_decref(extras->comments);
    json_decref(extras->materials);
    *extras = (struct extras){0};
}
