# MuTHER (Grundberg et al. 2012): fat and skin of 856 twins, with the LD of 1000 Genomes' Europeans, as in Hormozdiari
# et al. 2017. The sheet has that number for both tissues; lower it if you know how many have each.
#
# Put these in data/, beside config/:
#   MuTHER_cis_results_chr{chrom}.txt
#       Open: http://www.muther.ac.uk/Data.html
#   1000G/EUR.GRCh37.chr{chrom}.pgen, with its .pvar and .psam
#       Open. The Europeans of 1000 Genomes, with rsIDs; docs/studies.md has the commands that make it.

datasets: config/datasets.tsv

# The papers' own model, on each locus's 50 strongest variants. Without this line the default model runs.
# preset: paper

egene_p: 1.0e-5

# NOT VERIFIED: the header. Other programs that read these files confirm the columns Gene, SNP and A1 (the tested
# allele), and p for fat and skin in columns 12 and 18. The other names below could not be checked against a real file.
# They are names, not numbers, so that a wrong one stops the run with a list of the file's columns.
statistics:
  datasets:
    MuTHER_fat:
      columns:
        <<: &shared
          gene: PROBE  # a gene may have several probes, whose rows would be duplicates of each other
          variant: SNP
          effect_allele: A1
          chrom: null  # positions are on hg18, so variants are found in the panel by rsID
          pos: null
        beta: Fat_beta
        se: Fat_sebeta
        p: Fat_p
    MuTHER_skin:
      columns:
        <<: *shared
        beta: Skin_beta
        se: Skin_sebeta
        p: Skin_p
