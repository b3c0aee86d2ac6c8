from infra_gis.cli import main

main()
