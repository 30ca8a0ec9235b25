# Usage: report_keys.rb WORD NUMBER. It leaks under both as keys, and names its thread WORD.
word, number = ARGV[0].to_sym, ARGV[1].to_i
Thread.current.name = ARGV[0]
$log = { word => { number => [] } }
60_000.times do |n|
  $log[word][number] << "entry #{n}" # leak
  GC.start if n % 10_000 == 0
end
GC.start
