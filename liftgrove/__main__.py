from liftgrove.cli import main

main()
