/* Imports a mesh with Assimp, with none of its processing steps, and prints the number of faces. */
#include <assimp/cimport.h>
#include <assimp/scene.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const struct aiScene *scene = argc == 2 ? aiImportFile(argv[1], 0) : NULL;
    if (!scene) {
        fprintf(stderr, "usage: assimp MESH\n%s\n", aiGetErrorString());
        return 1;
    }
    unsigned long faces = 0;
    for (unsigned i = 0; i < scene->mNumMeshes; i++)
        faces += scene->mMeshes[i]->mNumFaces;
    printf("%lu\n", faces);
    return 0;
}
